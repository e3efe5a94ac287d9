package proxy

import (
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/reader"
)

// behaviour is what a layer does, apart from where that is written.
type behaviour struct {
	name, conditions                      string
	perTry, overall                       chain.Millis
	attempts                              chain.Count
	backoff                               chain.Backoff
	budgetPercent                         float64
	repeats, retriesTimeouts, blind429    bool
	perTryFrom, overallFrom, attemptsFrom chain.Evidence
}

func behaviourOf(l *chain.Layer) behaviour {
	return behaviour{
		name: l.Name, conditions: l.RetryOn.String(),
		perTry: l.PerTry.Value, overall: l.Overall.Value, attempts: l.Attempts, backoff: l.Backoff, budgetPercent: l.BudgetPercent,
		repeats: l.Repeats(), retriesTimeouts: l.RetryOn.Has(chain.AfterTimeout), blind429: l.Blind429 != nil,
		perTryFrom: l.PerTry.Source.Evidence, overallFrom: l.Overall.Source.Evidence, attemptsFrom: l.AttemptsSource.Evidence,
	}
}

// newHop takes the layers as alternatives. Of those that behave alike it keeps
// the first, whose fixes then name the others too.
func newHop(layers []*chain.Layer) (hop chain.Hop) {
	alike := map[behaviour][]*chain.Layer{}
	for _, layer := range layers {
		key := behaviourOf(layer)
		if len(alike[key]) == 0 {
			hop = append(hop, layer)
		}
		alike[key] = append(alike[key], layer)
	}
	for _, layer := range hop {
		layer.Proxy = true
		if same := alike[behaviourOf(layer)]; len(same) > 1 {
			joinChanges(same, func(l *chain.Layer) *chain.Source { return &l.PerTry.Source })
			joinChanges(same, func(l *chain.Layer) *chain.Source { return &l.Overall.Source })
			joinChanges(same, func(l *chain.Layer) *chain.Source { return &l.AttemptsSource })
		}
	}
	return hop
}

// joinChanges makes the first layer's change of a figure cover all the layers.
func joinChanges(layers []*chain.Layer, figure func(*chain.Layer) *chain.Source) {
	changes := make([]reader.Change, len(layers))
	for i, layer := range layers {
		changes[i] = figure(layer).Change
	}
	figure(layers[0]).Change = func(to int64) chain.Advice {
		all := make([]chain.Advice, len(changes))
		for i, change := range changes {
			all[i] = change(to)
		}
		return reader.Join(all...)
	}
}
