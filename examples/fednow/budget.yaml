# A FedNow credit transfer at the sending bank.
#
# The 20s limit comes from secondary sources on the operating procedures, and the
# other figures are made up. Check your own rulebook before you rely on them.
#
# This is a plan with no workloads beside it, so check says UNVERIFIED.
apiVersion: timeoutbudget.dev/v1alpha1
kind: TimeoutBudget
metadata:
  name: fednow-send
  namespace: payments
spec:
  budget: 20s
  scheme: FedNow
  profile: Payments
  reconciliation: {queue: fednow-exceptions, within: 24h}
  chain:
  - name: channel-api
    timeout: 19s
    idempotency: PassThrough
    propagatesDeadline: true
    calls:
    - to: payments
  - name: payments
    timeout: 18s
    work: 200ms
    idempotency: Key
    key: {header: Idempotency-Key, retention: 48h, store: Durable}
    calls:
    - to: ledger-db
      name: debit
      connectTimeout: 500ms
      retry: {maxAttempts: 2, budgetPercent: 10}
    # A message that may have arrived is never sent again from here: only a
    # failure to connect is retried, and a lost answer goes to reconciliation.
    - to: fednow
      connectTimeout: 1s
      retry: {maxAttempts: 3, when: [ConnectFailure], totalTimeout: 13s}
  - name: ledger-db
    timeout: 1500ms
    protocol: TCP
    idempotency: Key # a unique constraint on the payment's reference
    key: {retention: 8760h, store: Durable}
  - name: fednow
    timeout: 12s
    external: true
