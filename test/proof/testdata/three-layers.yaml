# Each team makes 3 attempts. The timeouts are derived, with room for all of them.
apiVersion: timeoutbudget.dev/v1alpha1
kind: TimeoutBudget
metadata: {name: three-layers, namespace: instant-payments}
spec:
  budget: 10m
  mode: Enforce
  chain:
  - name: gateway
    key: {header: Idempotency-Key}
    idempotency: PassThrough
    workloads: [{name: gateway}]
    calls: [{to: payments, retry: {maxAttempts: 3}}]
  - name: payments
    idempotency: Key
    key: {header: Idempotency-Key}
    workloads: [{name: payments}]
    calls: [{to: ledger, times: 2, retry: {maxAttempts: 3}}, {to: scheme}]
  - name: ledger
    idempotency: Key
    workloads: [{name: ledger}]
    calls: [{to: ledger-db, retry: {maxAttempts: 3}}]
  - {name: ledger-db, protocol: TCP, idempotency: Key}
  - {name: scheme, timeout: 3s, external: true}
