package evaluate

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

// Every judgement of a Result is made in this file. The outputs and the status only word it.

// Verdict is how a budget stands, with the first reason that applies.
type Verdict int

// The verdicts, from the worst to the best.
const (
	VerdictInvalidChain Verdict = iota
	VerdictErrorInSpec
	VerdictErrorInForce
	VerdictNotObserved
	VerdictWarnings
	VerdictWaived
	VerdictAsDeclared
	VerdictPass
)

// Passes reports whether there is no error, and nothing that could not be observed.
func (v Verdict) Passes() bool { return v > VerdictNotObserved }

// Verdict is VerdictPass only if nothing is wrong, waived, assumed or unseen.
func (r *Result) Verdict() Verdict {
	switch {
	case r.Graph == nil:
		return VerdictInvalidChain
	case !r.Valid():
		return VerdictErrorInSpec
	case r.FirstError() != nil:
		return VerdictErrorInForce
	case slices.ContainsFunc(r.Findings, func(f rules.Finding) bool { return f.Rule.MakesUnknown }):
		return VerdictNotObserved
	case r.Count(rules.Warning) > 0:
		return VerdictWarnings
	case r.Count(rules.Waived) > 0:
		return VerdictWaived
	}
	if verified, calls := r.Coverage(); verified < calls || len(r.Assumed) > 0 {
		return VerdictAsDeclared
	}
	return VerdictPass
}

// Compliance returns the status of the Compliant condition and, unless that is True, the finding
// that decides it. Unlike Verdict, it lets a waiver cover what could not be observed.
func (r *Result) Compliance() (metav1.ConditionStatus, *rules.Finding) {
	if finding := r.FirstError(); finding != nil {
		return metav1.ConditionFalse, finding
	}
	if finding := r.first(func(f rules.Finding) bool { return f.Rule.MakesUnknown && f.Severity != rules.Waived }); finding != nil {
		return metav1.ConditionUnknown, finding
	}
	return metav1.ConditionTrue, nil
}

// Outcome is what a finding or a budget means for a run of check.
type Outcome int

// The outcomes, from the best to the worst.
const (
	OutcomeOK Outcome = iota
	OutcomeWarn
	OutcomeFail
)

// Gate decides what fails a run of check. A strict one fails on warnings too.
type Gate struct{ Strict bool }

// Outcome judges a finding by its severity, or a budget by its WorstSeverity.
func (g Gate) Outcome(severity rules.Severity) Outcome {
	switch {
	case severity == rules.Error || severity == rules.Warning && g.Strict:
		return OutcomeFail
	case severity == rules.Warning:
		return OutcomeWarn
	default:
		return OutcomeOK
	}
}

// WorstSeverity is empty if there is no finding.
func (r *Result) WorstSeverity() rules.Severity {
	if len(r.Findings) == 0 {
		return ""
	}
	return r.Findings[0].Severity
}

// Standing is how far a call's timeout can be relied on.
type Standing int

// The standings of a timeout.
const (
	// Unverified is not seen in every workload that keeps it.
	Unverified Standing = iota
	// Verified is seen in each of them.
	Verified
	// Overridden is set to another value by someone else.
	Overridden
	// Infeasible stands in for a timeout that cannot be derived.
	Infeasible
)

// Provenance returns where a call's timeout comes from, and how it stands. For the first service, that is its deadline.
func (r *Result) Provenance(call *chain.Call) (chain.Source, Standing) {
	_, source := timeoutOwner(call)
	differs := func(layer *chain.Layer) bool { return layer.PerTry.Value != call.Declared.PerTry.Value }
	switch {
	case !source.InSpec() && (call.From == nil || slices.ContainsFunc(call.App, differs)):
		return source, Overridden
	case !source.InSpec() || source.Evidence == chain.Rounded:
		source = call.Declared.PerTry.Source
	case source.Evidence == chain.Derived && len(r.Graph.Obstacles) > 0:
		return source, Infeasible
	}
	if r.isVerified(call) {
		return source, Verified
	}
	return source, Unverified
}

// Coverage counts the calls of a valid chain, and those whose timeout was seen in every workload that keeps it.
func (r *Result) Coverage() (verified, calls int) {
	for call := range r.Graph.Calls {
		calls++
		if r.isVerified(call) {
			verified++
		}
	}
	return verified, calls
}

func (r *Result) isVerified(call *chain.Call) bool {
	owner, source := timeoutOwner(call)
	service := &r.Services[owner.Index]
	lacks := func(target *settings.Target) bool {
		return !target.Has(call) && (source.InSpec() || !target.HasForeignLimit(call))
	}
	return len(service.Targets) > 0 && len(service.Unreached) == 0 && !slices.ContainsFunc(service.Targets, lacks)
}

func timeoutOwner(call *chain.Call) (*chain.Service, chain.Source) {
	if call.From == nil {
		return call.To, call.To.Allowance().Source
	}
	return call.From, call.App.Narrowest().PerTry.Source
}
