# The payment chain after two well-meant edits: the database got more time, and
# the gateway learnt to retry.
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
    calls:
    - to: payments
      retry: {maxAttempts: 3}
  - name: payments
    timeout: 10s
    workloads: [{name: payments}]
    calls:
    - to: ledger-db
  - name: ledger-db
    timeout: 12s
    protocol: TCP
