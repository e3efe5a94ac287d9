# A shop's checkout, with fan-out and a shared database. Only the card processor
# has a fixed timeout; the others are derived from the budget.
#
# This is a plan with no workloads beside it, so check says UNVERIFIED.
apiVersion: timeoutbudget.dev/v1alpha1
kind: TimeoutBudget
metadata:
  name: checkout
  namespace: shop
spec:
  budget: 10s
  chain:
  - name: frontend
    work: 50ms
    calls:
    - to: checkout
  - name: checkout
    work: 100ms
    idempotency: Key
    key: {header: Idempotency-Key}
    calls:
    - {to: cart, parallel: quote}
    - {to: shipping, parallel: quote, retry: {maxAttempts: 2}}
    - {to: recommendations, parallel: quote, wait: Optional, timeout: 300ms}
    - {to: card-processor}
    - {to: shop-db, name: order, times: 2}
    - {to: email, wait: None}
  - name: cart
    idempotency: ReadOnly
    calls:
    - {to: shop-db, idempotency: ReadOnly}
  - {name: shipping, p99: 250ms, idempotency: ReadOnly}
  - {name: recommendations, idempotency: ReadOnly}
  - {name: card-processor, timeout: 4s, external: true}
  - {name: shop-db, p99: 50ms, protocol: TCP}
  - {name: email}
