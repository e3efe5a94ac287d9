package evaluate

import (
	"slices"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
)

// Every judgement of a Result is made in this file. The outputs and the status only word it.

// Verdict is how a budget stands.
type Verdict string

// The verdicts.
const (
	// Fail is for an error.
	Fail Verdict = "Fail"
	// Unverified is for no error, with a call that is not seen, or something that was not observed or not found.
	Unverified Verdict = "Unverified"
	// Pass is for neither.
	Pass Verdict = "Pass"
)

// Verdict decides for every output, and for the status.
func (r *Result) Verdict() Verdict {
	switch {
	case r.FirstError() != nil:
		return Fail
	case r.FirstUnobserved() != nil || r.Coverage.Seen() < len(r.Coverage):
		return Unverified
	default:
		return Pass
	}
}

// FirstUnobserved returns the first finding that says that something was not observed or not found, and that no waiver covers.
func (r *Result) FirstUnobserved() *rules.Finding {
	return r.first(func(f rules.Finding) bool { return f.Rule.MakesUnknown && f.Severity != rules.Waived })
}

// Gate decides what fails a run of check. A strict one fails on warnings and on Unverified too.
type Gate struct{ Strict bool }

// Fails reports whether a budget fails the run.
func (g Gate) Fails(verdict Verdict, hasWarnings bool) bool {
	return verdict == Fail || g.Strict && (verdict == Unverified || hasWarnings)
}

// FailsOn reports whether a finding of a severity fails the run.
func (g Gate) FailsOn(severity rules.Severity) bool {
	return severity == rules.Error || severity == rules.Warning && g.Strict
}

// Standing is how a call's timeout in force stands to the plan.
type Standing int

// The standings of a timeout.
const (
	// AsPlanned is the budget's own figure. Coverage says whether it was seen.
	AsPlanned Standing = iota
	// Overridden is another value, from a variable or from the code.
	Overridden
	// Infeasible stands in for a timeout that cannot be derived.
	Infeasible
)

// Provenance returns where a call's timeout comes from, and how it stands. For the call from outside, that is the first service's.
func (r *Result) Provenance(call *chain.Call) (chain.Source, Standing) {
	source := call.To.Allowance().Source
	if call.From != nil {
		source = call.App.Narrowest().PerTry.Source
	}
	differs := func(layer *chain.Layer) bool { return layer.PerTry.Value != call.Declared.PerTry.Value }
	switch {
	case !source.InSpec() && (call.From == nil || slices.ContainsFunc(call.App, differs)):
		return source, Overridden
	case !source.InSpec() || source.Evidence == chain.Rounded:
		return call.Declared.PerTry.Source, AsPlanned
	case source.Evidence == chain.Derived && len(r.Graph.Obstacles) > 0:
		return source, Infeasible
	default:
		return source, AsPlanned
	}
}
