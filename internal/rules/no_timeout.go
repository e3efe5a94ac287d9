package rules

import (
	"fmt"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
)

var noTimeout = Rule{
	Name: "NoTimeout", Severity: Error,
	Summary: "An application is seen to wait for ever on a call, and no proxy bounds the call.",
	Why:     "When the callee hangs, each request holds a thread or a connection until the caller has none left. Its own callers have given up long before.",
	Fix:     "Give the call a timeout in the code, or on a route that it passes through.",
	Example: `
budget: 20s
chain:
- {name: checkout, timeout: 10s, workloads: [{}]}
- {name: payments, timeout: 5s}`,
	Objects: `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  annotations: {timeoutbudget.dev/in-code: "payments: {timeout: none}"}
spec:
  template:
    spec:
      containers: [{name: app}]`,
	check: checkNoTimeout,
}

func checkNoTimeout(s *Subject) (findings []Finding) {
	for call := range s.Calls {
		if source := call.WaitsForEver; source != nil && call.Wait != chain.NoWait {
			message := fmt.Sprintf("%s waits for ever for %s (%s), and no proxy bounds the call", call.From.Name, call.Callee(), source)
			findings = append(findings, found(call.To, message, source.Change(int64(call.Declared.PerTry.Value))).on(call, ""))
		}
	}
	return findings
}
