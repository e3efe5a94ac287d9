# Lines marked "change" are those that the findings must point at.
apiVersion: timeoutbudget.dev/v1alpha1
kind: TimeoutBudget
metadata: {name: pay}
spec:
  budget: 20s
  chain:
  - name: web
    timeout: 15s
    calls:
    - to: orders
    - to: stock
      retry:
        maxAttempts: 2 # change: UnsafeRetry
        backoff:
          jitter: None # change: RetryWithoutJitter
  - name: orders
    timeout: 4s
    calls:
    - to: orders-db
    - to: search
  - name: stock
    timeout: 1s
  - name: orders-db
    timeout: 5s # change: OrderInverted
  - name: search
    timeout: 1s
  waivers:
  - {rule: UnsafeRetry, reason: PAY-812, expires: 2999-01-01}
---
apiVersion: timeoutbudget.dev/v1alpha1 # change: Unverified
kind: TimeoutBudget
metadata: {name: unseen}
spec:
  budget: 20s
  chain: [{name: mail}]
