package rules

import (
	"fmt"
	"slices"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
)

var retryOnPermanentError = Rule{
	Name: "RetryOnPermanentError", Severity: Error,
	Summary: "A call retries a 4xx status other than 408, 409, 425 and 429.",
	Why:     "The same request gets the same refusal. Repeating it adds load and delay, and repeated declines can trip fraud and lock-out rules.",
	Fix:     "Remove the status from retry.statusCodes.",
	Example: `
budget: 20s
chain:
- name: checkout
  timeout: 15s
  calls: [{to: payments, retry: {maxAttempts: 2, statusCodes: [402, 503]}}]
- {name: payments, timeout: 5s, idempotency: Key}`,
	check: checkRetryOnPermanentError,
}

var transientClientErrors = []int32{408, 409, 425, 429}

func checkRetryOnPermanentError(s *Subject) (findings []Finding) {
	for call := range s.Calls {
		if !appRetries(call) {
			continue
		}
		var permanent, transient chain.Retry
		for _, code := range call.Retry.StatusCodes {
			if code < 500 && !slices.Contains(transientClientErrors, code) {
				permanent.StatusCodes = append(permanent.StatusCodes, code)
			} else {
				transient.StatusCodes = append(transient.StatusCodes, code)
			}
		}
		if len(permanent.StatusCodes) > 0 {
			message := fmt.Sprintf("%s retries status %s from %s, which the same request will get again", call.From.Name, permanent.Codes(), call.Callee())
			fix := set(call.Field("retry.statusCodes"), "the retried statuses", "["+transient.Codes()+"]")
			if len(transient.StatusCodes)+len(call.Retry.When) == 0 { // With both lists empty, the defaults would retry more.
				fix = s.limitSends(call, call.App, 1)
			}
			findings = append(findings, found(call.To, message, fix).on(call, ""))
		}
	}
	return findings
}

// appRetries reports whether the application makes more than one attempt.
func appRetries(call *chain.Call) bool {
	return slices.ContainsFunc(call.App, func(layer *chain.Layer) bool { return layer.Attempts > 1 })
}
