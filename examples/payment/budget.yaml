# An instant payment: the scheme allows 20s, and each layer waits less than the
# one outside it.
apiVersion: timeoutbudget.dev/v1alpha1
kind: TimeoutBudget
metadata:
  name: instant-payment
  namespace: payments
spec:
  budget: 20s
  mode: Enforce
  chain:
  - name: bank-gateway
    timeout: 15s
    workloads: [{name: bank-gateway}]
  - name: payments
    timeout: 10s
    workloads: [{name: payments}]
  - name: ledger-db
    timeout: 5s
    protocol: TCP # a database, which needs no Service here
