package rules

import (
	"fmt"

	"timeoutbudget.dev/timeoutbudget/internal/diag"
)

var retryAfterIgnored = Rule{
	Name: "RetryAfterIgnored", Severity: Warning,
	Summary: "A proxy retries a 429 without waiting as long as Retry-After says.",
	Why:     "The callee has asked for less load, and gets more within milliseconds.",
	Fix:     "Stop retrying 429 in the proxy, and leave it to the application.",
	Example: `
budget: 20s
chain:
- {name: checkout, timeout: 15s}
- {name: payments, timeout: 5s, idempotency: Key}`,
	Objects: virtualServiceExample + `
    retries: {attempts: 1, retryOn: "429"}`,
	check: checkRetryAfterIgnored,
}

func checkRetryAfterIgnored(s *Subject) []Finding {
	var notes []diag.Note
	for call := range s.Calls {
		for _, hop := range call.Proxies {
			for _, layer := range hop {
				if layer.IgnoresRetryAfter != nil && layer.Attempts > 1 {
					message := fmt.Sprintf("%s retries a 429 from %s (%s) without waiting as Retry-After says", layer.Name, call.To.Name, layer.IgnoresRetryAfter.Source)
					notes = append(notes, diag.Note{Service: call.To.Name, Message: message, Fix: layer.IgnoresRetryAfter.Remove})
				}
			}
		}
	}
	return fromNotes(notes)
}
