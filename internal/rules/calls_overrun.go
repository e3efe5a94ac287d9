package rules

import (
	"fmt"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
)

var callsOverrun = Rule{
	Name: "CallsOverrun", Severity: Error,
	Summary: "A service's work and calls, with all their attempts and waits, do not fit into its timeout or its deadline.",
	Why:     "Each timeout may shrink and the sum still overrun: three attempts of 5s do not fit into 10s. The last attempts start after the caller has left.",
	Remedy:  "Make fewer or shorter attempts, cap them with retry.totalTimeout, hand on the remaining time (propagatesDeadline), or raise the service's timeout.",
	Example: `
budget: 20s
chain:
- {name: payments, timeout: 10s, calls: [{to: ledger-db, retry: {maxAttempts: 3}}]}
- {name: ledger-db, timeout: 5s, idempotency: Key}`,
	check: checkCallsOverrun,
}

func checkCallsOverrun(s *Subject) (findings []Finding) {
	for _, service := range s.Services {
		if !overruns(service) || s.obstructed(service, nil) {
			continue
		}
		need, allowance, deadline := service.NeedWith(uninvertedLoad), service.Allowance(), service.EarliestDeadline()
		limit := "its callers wait only " + cite(allowance)
		var remedies []Remedy
		if need < allowance.Value {
			limit = "its deadline is " + citeDeadline(deadline, service)
			if change := deadline.Source.Change; change != nil {
				enough := max(need, service.Deadline)
				if service.RoundsDeadline() {
					enough = max(need.CeilSeconds(), service.Deadline)
				}
				remedies = append(remedies, Remedy{change(int64(enough))})
			}
		}
		room, wanted := min(s.roomOf(service), deadline.Value), service.Need
		if service.RoundsDeadline() {
			room, wanted = room.FloorSeconds(), wanted.CeilSeconds()
		}
		remedies = append(remedies, s.makeRoom(service, room, uninvertedLoad)...)
		if deadline.Source.InSpec() || need >= allowance.Value {
			remedies = append(remedies, s.raiseTimeout(service, wanted))
		}
		message := fmt.Sprintf("%s needs up to %s, but %s. It takes %s", service.Name, need, limit, breakdown(service, uninvertedLoad))
		findings = append(findings, found(service, message, orElse(remedies, "cut the work or the calls of "+service.Name, service.Field("name"))...))
	}
	return findings
}

func overruns(service *chain.Service) bool {
	need, deadline := service.NeedWith(uninvertedLoad), service.EarliestDeadline()
	if need >= service.Allowance().Value {
		return true
	}
	// An inverted call keeps the deadline from being raised to the need, and is the one cause.
	return deadline.Value < need && (deadline.Source.Evidence != chain.Derived || need == service.Need)
}
