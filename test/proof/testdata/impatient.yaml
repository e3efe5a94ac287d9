# The gateway waits 1s for a service that may take 12s, and tries again with no key.
apiVersion: timeoutbudget.dev/v1alpha1
kind: TimeoutBudget
metadata: {name: impatient, namespace: instant-payments}
spec:
  budget: 20s
  mode: Enforce
  chain:
  - name: gateway
    timeout: 15s
    workloads: [{name: gateway}]
    calls: [{to: payments, timeout: 1s, retry: {maxAttempts: 2}}]
  - name: payments
    timeout: 12s
    workloads: [{name: payments}]
    calls: [{to: ledger, times: 2}, {to: scheme}]
  - name: ledger
    timeout: 3s
    workloads: [{name: ledger}]
    calls: [{to: ledger-db}]
  - {name: ledger-db, timeout: 2s, protocol: TCP}
  - {name: scheme, timeout: 3s, external: true}
