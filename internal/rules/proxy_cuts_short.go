package rules

import "strconv"

var proxyCutsShort = Rule{
	Name: "ProxyCutsShort", Severity: Error,
	Summary: "A proxy gives up on a required call before the callee's deadline.",
	Why:     "The caller gets a 504 while the callee works on. Often nobody wrote the limit: Envoy Gateway stops at 15s, and ingress-nginx at 60s.",
	Fix:     "Raise the route's limit above the callee's deadline, or lower the callee's timeout.",
	Example: `
budget: 20s
chain:
- {name: checkout, timeout: 15s}
- {name: payments, timeout: 10s}`,
	Objects: virtualServiceExample + `
    timeout: 3s`,
	check: checkProxyCutsShort,
}

// virtualServiceExample ends inside a rule for payments, to which examples add.
const virtualServiceExample = `
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: payments}
spec:
  hosts: [payments]
  http:
  - route: [{destination: {host: payments}}]`

func checkProxyCutsShort(s *Subject) (findings []Finding) {
	for call := range s.Calls {
		for i, hop := range call.Proxies {
			if cutsShort(call, hop) {
				findings = append(findings, s.cutShort(call, hop).on(call, strconv.Itoa(i)))
			}
		}
	}
	return findings
}
