package settings

import (
	"slices"
	"strings"
	"time"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/clients"
)

// Inferred is a variable that is only named like a call's timeout. Nothing says that the application reads it.
type Inferred struct {
	Name string
	// Unit is empty, and Limit has no value, if neither the name nor the value tells the unit.
	Unit  v1alpha1.Unit
	Limit chain.Limit
}

var (
	timeoutWords = []string{"_TIMEOUT", "_READ_TIMEOUT", "_REQUEST_TIMEOUT", "_CLIENT_TIMEOUT", "_HTTP_TIMEOUT", "_API_TIMEOUT", "_SERVICE_TIMEOUT"}
	unitWords    = map[string]v1alpha1.Unit{
		"": "", "_MS": v1alpha1.UnitMilliseconds, "_MILLIS": v1alpha1.UnitMilliseconds,
		"_S": v1alpha1.UnitSeconds, "_SEC": v1alpha1.UnitSeconds, "_SECS": v1alpha1.UnitSeconds, "_SECONDS": v1alpha1.UnitSeconds,
	}
	unitSymbols = map[v1alpha1.Unit]string{v1alpha1.UnitMilliseconds: "ms", v1alpha1.UnitSeconds: "s"}
)

// InferredTimeout returns a variable such as VAULT_TIMEOUT that the container has for a call to vault, or nil.
func (t *Target) InferredTimeout(call *chain.Call) *Inferred {
	prefix := clients.Upper(call.Name)
	for _, name := range t.env.Names(prefix) {
		i := slices.IndexFunc(timeoutWords, func(word string) bool { return strings.HasPrefix(name[len(prefix):], word) })
		if i < 0 {
			continue
		}
		if unit, known := unitWords[name[len(prefix)+len(timeoutWords[i]):]]; known {
			return t.infer(name, unit)
		}
	}
	return nil
}

func (t *Target) infer(name string, unit v1alpha1.Unit) *Inferred {
	value, entry := t.env.Direct(name)
	if entry == nil {
		value = t.env.Inherited(name, "")
	}
	duration, err := time.ParseDuration(value.Text + unitSymbols[unit])
	if err != nil || duration <= 0 {
		return &Inferred{Name: name}
	}
	if unit == "" {
		unit = v1alpha1.UnitDuration
	}
	source := chain.Source{Evidence: chain.Inferred, Text: value.Where + ", going by its name"}
	return &Inferred{Name: name, Unit: unit, Limit: chain.Limit{Value: chain.Millis(duration.Milliseconds()), Source: source}}
}
