package rules

import (
	"fmt"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
)

var callerCutsShort = Rule{
	Name: "CallerCutsShort", Severity: Error,
	Summary: "An application gives up on a required call before the callee's deadline.",
	Why:     "The callee can finish after its caller has reported a failure. When the caller or the customer tries again, the customer can be charged twice.",
	Remedy:  "Raise the caller's limit above the callee's deadline, or lower the callee's timeout. Mark the call wait: Optional if its answer is not needed.",
	Example: `
budget: 20s
chain:
- {name: channel, timeout: 15s, calls: [{to: payments, timeout: 3s}]}
- {name: payments, timeout: 6s, work: 5s}`,
	check: checkCallerCutsShort,
}

func checkCallerCutsShort(s *Subject) (findings []Finding) {
	if deadline := s.Entry.Deadline(); !deadline.Source.InSpec() && deadline.Value >= s.Budget && s.First().Timeout < s.Budget {
		message := fmt.Sprintf("the outside caller gives up after the budget of %s, but %s may work for %s. %s", s.Budget, s.First().Name, cite(deadline), lateAnswer(s.Entry))
		findings = append(findings, found(s.First(), message, Remedy{deadline.Source.Change(int64(s.First().Deadline))}))
	}
	for call := range s.Calls {
		if call.From != nil && cutsShort(call, call.App) && !s.obstructed(call.To, call) {
			findings = append(findings, s.cutShort(call, call.App).on(call, ""))
		}
	}
	return findings
}

func cutsShort(call *chain.Call, hop chain.Hop) bool {
	return call.Wait == chain.Required && hop.Narrowest().Window().OrMax() <= call.Deadline().Value
}

// cutShort describes a hop that gives up before the callee does.
func (s *Subject) cutShort(call *chain.Call, hop chain.Hop) Finding {
	layer, callee, deadline := hop.Narrowest(), call.To, call.Deadline()
	window := layer.Window()
	message := fmt.Sprintf("%s gives up on %s after %s, but %s may work for %s. %s",
		who(layer, call), call.Callee(), cite(window), callee.Name, citeDeadline(deadline, callee), lateAnswer(call))

	enough := max(callee.Timeout, deadline.Value+1)
	var remedies []Remedy
	if change := deadline.Source.Change; change != nil && deadline.Value > callee.Deadline {
		enough = s.Margin.Leaving(deadline.Value)
		remedies = append(remedies, Remedy{change(int64(min(callee.Deadline, window.Value-s.Margin.Of(window.Value))))})
	}
	if enough <= chain.MaxTimeout {
		remedies = append(remedies, widen(call, hop, deadline.Value, enough))
	}
	if deadline.Source.InSpec() && window.Source.Evidence != chain.Rounded {
		remedies = append(remedies, s.lowerTimeout(callee, window.Value))
	}
	return found(callee, message, orElse(remedies, "make the caller wait longer than the callee works", call.Field("timeout"))...)
}

// widen raises each limit of a hop that is at or below a deadline.
func widen(call *chain.Call, hop chain.Hop, deadline, to chain.Millis) (remedy Remedy) {
	for _, layer := range hop {
		start := len(remedy)
		for _, limit := range []struct {
			chain.Limit
			field, what string
		}{{layer.PerTry, "timeout", "the timeout"}, {layer.Overall, "retry.totalTimeout", "the total timeout"}} {
			if limit.OrMax() > deadline {
				continue
			}
			if change := limit.Source.Change; change != nil {
				// A proxy's change of one limit may already raise the other.
				if advice := change(int64(to)); !slices.ContainsFunc(remedy[start:], func(a chain.Advice) bool { return strings.Contains(a.Text, advice.Text) }) {
					remedy = append(remedy, advice)
				}
				continue
			}
			value := to
			if call.RoundsLimits() {
				value = to.CeilSeconds()
			}
			remedy = append(remedy, set(call.Field(limit.field), fmt.Sprintf("%s from %s to %s", limit.what, call.Caller(), call.Callee()), value))
		}
	}
	return remedy
}
