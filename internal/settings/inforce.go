package settings

import (
	"slices"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/clients"
	"timeoutbudget.dev/timeoutbudget/internal/diag"
)

// sourced is a figure with the variable that holds it.
type sourced struct {
	clients.Figure
	source  chain.Source
	native  bool
	foreign bool
}

// InForce returns the values that a service's targets really have, or nothing if no one else sets any.
func InForce(service *chain.Service, targets []*Target) (facts chain.ServiceFacts) {
	if !slices.ContainsFunc(targets, (*Target).HasForeignValues) {
		return facts
	}
	facts.Calls = make([]chain.CallFacts, len(service.Calls))
	for _, target := range targets {
		figures := target.figures()
		if deadlines := inForce(figures, nil, clients.Deadline); len(deadlines) > 0 {
			facts.Deadlines = append(facts.Deadlines, limits(deadlines)...)
		} else {
			facts.Deadlines = append(facts.Deadlines, service.Deadlines...)
		}
		for i, call := range service.Calls {
			found := &facts.Calls[i]
			found.App = slices.Compact(append(found.App, layers(call, figures)...))
			for _, limit := range limits(inForce(figures, call, clients.CalleeDeadline)) {
				if limit.Value > found.CalleeDeadline.Value {
					found.CalleeDeadline = limit
				}
			}
		}
	}
	return facts
}

// HasForeignValues reports whether someone else sets any of the variables.
func (t *Target) HasForeignValues() bool {
	isForeign := func(s Setting) bool { return s.isForeign() }
	return slices.ContainsFunc(t.Settings, isForeign) || slices.ContainsFunc(t.Undeclared, isForeign)
}

// HasForeignLimit reports whether someone else gives the container a call's
// timeout. For the call from outside, that is the service's deadline.
func (t *Target) HasForeignLimit(call *chain.Call) bool {
	quantity := clients.Timeout
	if call = t.ownCall(call); call == nil {
		quantity = clients.Deadline
	}
	return slices.ContainsFunc(t.Settings, func(s Setting) bool {
		if !s.isForeign() || !s.Serves(call) {
			return false
		}
		figures, _ := s.Figures(s.Present.Text)
		return slices.ContainsFunc(figures, func(f clients.Figure) bool { return f.Call == call && f.Quantity == quantity })
	})
}

func (t *Target) figures() (all []sourced) {
	for _, setting := range slices.Concat(t.Settings, t.Undeclared) {
		text, foreign := setting.Value, setting.isForeign()
		if foreign {
			text = setting.Present.Text
		}
		figures, _ := setting.Figures(text) // A value that makes no sense is reported as not observed.
		for _, figure := range figures {
			held := sourced{Figure: figure, native: setting.Native, foreign: foreign}
			if foreign {
				held.source = chain.Source{Evidence: setting.evidence(), Text: setting.Present.Where, Change: setting.changer(figure)}
			}
			all = append(all, held)
		}
	}
	return all
}

func (s Setting) evidence() chain.Evidence {
	if s.Native {
		return chain.Configured
	}
	return chain.Delivered
}

func (s Setting) changer(figure clients.Figure) func(int64) diag.Fix {
	return func(to int64) diag.Fix {
		return s.Fix(s.Present.At, s.Present.Where, figure, to)
	}
}

// inForce returns the values that a quantity may have in a container, or nil if
// nobody else sets it. An application with a variable of its own reads that one.
func inForce(figures []sourced, call *chain.Call, quantity clients.Quantity) (values []sourced) {
	foreign := false
	for _, figure := range figures {
		if figure.Call == call && figure.Quantity == quantity && (figure.foreign || figure.native) {
			values, foreign = append(values, figure), foreign || figure.foreign
		}
	}
	if !foreign {
		return nil
	}
	slices.SortStableFunc(values, func(a, b sourced) int { return int(a.Value - b.Value) })
	return values
}

func limits(figures []sourced) []chain.Limit {
	all := make([]chain.Limit, len(figures))
	for i, figure := range figures {
		all[i] = chain.Limit{Value: chain.Millis(figure.Value), Source: figure.source}
	}
	return all
}

// layers returns a call's application as one container has it: the shortest
// limits that it may read, and the longest.
func layers(call *chain.Call, figures []sourced) chain.Hop {
	if !slices.ContainsFunc(figures, func(f sourced) bool { return f.Call == call && f.foreign }) {
		return call.App
	}
	short, long := *call.App[len(call.App)-1], call.Declared
	if found := limits(inForce(figures, call, clients.Timeout)); len(found) > 0 {
		short.PerTry, long.PerTry = found[0], found[len(found)-1]
	}
	if found := limits(inForce(figures, call, clients.TotalTimeout)); len(found) > 0 {
		short.Overall, long.Overall = found[0], found[len(found)-1]
	}
	for _, layer := range []*chain.Layer{&short, &long} {
		for _, quantity := range []clients.Quantity{clients.MaxAttempts, clients.Repeats, clients.BackoffInitial, clients.BackoffMax, clients.StatusCheck} {
			if found := inForce(figures, call, quantity); len(found) > 0 {
				setFigure(layer, found[len(found)-1])
			}
		}
	}
	if short.PerTry.Value == long.PerTry.Value && short.Overall.Value == long.Overall.Value {
		return chain.Hop{&short}
	}
	return chain.Hop{&long, &short}
}

func setFigure(layer *chain.Layer, figure sourced) {
	switch figure.Quantity {
	case clients.MaxAttempts:
		layer.Attempts, layer.AttemptsSource = chain.Count(figure.Value), figure.source
	case clients.Repeats:
		if figure.Value > 0 && !layer.Repeats() {
			layer.RetryOn = layer.RetryOn.With(chain.AfterSending, "what "+figure.source.Text+" lists")
		}
	case clients.BackoffInitial:
		layer.Backoff.Initial = chain.Millis(figure.Value)
	case clients.BackoffMax:
		layer.Backoff.Max = chain.Millis(figure.Value)
	case clients.StatusCheck:
		layer.StatusCheck = chain.Millis(figure.Value)
	}
}
