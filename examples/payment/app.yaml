# Stand-ins for applications that take every limit from their TB_* variables, as
# ../reference does. The annotation says so: copy it only to code of which that is true.
apiVersion: v1
kind: Namespace
metadata:
  name: payments
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bank-gateway
  namespace: payments
  annotations:
    timeoutbudget.dev/in-code: variables
spec:
  selector:
    matchLabels: {app: bank-gateway}
  template:
    metadata:
      labels: {app: bank-gateway}
    spec:
      containers:
      - name: app
        image: bank-gateway
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: payments
  namespace: payments
  annotations:
    timeoutbudget.dev/in-code: variables
spec:
  selector:
    matchLabels: {app: payments}
  template:
    metadata:
      labels: {app: payments}
    spec:
      containers:
      - name: app
        image: payments
