# A SEPA Instant credit transfer at the payer's bank.
#
# The 7s time-out comes from secondary sources on the 2025 rulebook, and the
# other figures are made up. Check your own rulebook before you rely on them.
#
# This is a plan with no workloads beside it, so check says UNVERIFIED.
apiVersion: timeoutbudget.dev/v1alpha1
kind: TimeoutBudget
metadata:
  name: sepa-instant
  namespace: payments
spec:
  budget: 7s
  scheme: SCT Inst
  profile: Payments
  reconciliation: {queue: sct-inst-investigations, within: 24h}
  chain:
  - name: payment-hub
    timeout: 6700ms
    work: 100ms
    idempotency: Key
    key: {header: Idempotency-Key, retention: 72h, store: Durable}
    calls:
    # Both checks run side by side. A payment may go on without a fraud score,
    # but never without a sanctions result.
    - to: sanctions
      parallel: checks
      retry: {maxAttempts: 2, backoff: {initial: 50ms}}
    - to: fraud
      parallel: checks
      wait: Optional
    # Reserve, then commit: a reservation can be released if the scheme says no.
    - to: ledger
      name: reserve
    - to: clearing
    - to: ledger
      name: commit
    - to: events
      wait: None
  - name: sanctions
    timeout: 400ms
    p99: 150ms
    idempotency: ReadOnly
  - name: fraud
    timeout: 300ms
    idempotency: ReadOnly
  - name: ledger
    timeout: 500ms
    idempotency: Key
    key: {header: Idempotency-Key, retention: 72h, store: Durable}
  - name: clearing
    timeout: 4s
    external: true
  - name: events
    timeout: 10s
    protocol: TCP
