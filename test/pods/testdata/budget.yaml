# The reference chain without propagatesDeadline. A callee that is told the time
# left stops before its caller does, which would hide a wrong order.
apiVersion: timeoutbudget.dev/v1alpha1
kind: TimeoutBudget
metadata: {name: reference, namespace: instant-payments}
spec:
  budget: 30s
  mode: Enforce
  margin: 20%
  chain:
  - name: gateway
    timeout: {{.Gateway.Milliseconds}}ms
    workloads: [{name: gateway}]
    calls: [{to: payments}]
  - name: payments
    timeout: {{.Payments.Milliseconds}}ms
    workloads: [{name: payments}]
    calls: [{to: ledger, times: 2}, {to: scheme}]
  - name: ledger
    timeout: {{.Ledger.Milliseconds}}ms
    workloads: [{name: ledger}]
    calls: [{to: ledger-db, client: Postgres}]
  - {name: ledger-db, timeout: {{.Database.Milliseconds}}ms, protocol: TCP}
  - {name: scheme, timeout: {{.Scheme.Milliseconds}}ms, external: true}
