# The chain's workloads. They hold addresses only: every limit comes from budget.yaml.
# in-code says so, and environment.go is where they read it.
# The image is this folder, built; ledger-db is your PostgreSQL, with schema.sql applied.
apiVersion: v1
kind: Namespace
metadata:
  name: instant-payments
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  namespace: instant-payments
  annotations:
    timeoutbudget.dev/in-code: variables
spec:
  selector:
    matchLabels: {app: gateway}
  template:
    metadata:
      labels: {app: gateway}
    spec:
      containers:
      - name: app
        image: reference
        args: [gateway]
        env:
        - {name: LISTEN, value: ":8080"}
        - {name: PAYMENTS_URL, value: "http://payments"}
---
apiVersion: v1
kind: Service
metadata: {name: gateway, namespace: instant-payments}
spec:
  selector: {app: gateway}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: payments
  namespace: instant-payments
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
        image: reference
        args: [payments]
        env:
        - {name: LISTEN, value: ":8080"}
        - {name: LEDGER_URL, value: "http://ledger"}
        - {name: SCHEME_URL, value: "http://scheme"}
---
apiVersion: v1
kind: Service
metadata: {name: payments, namespace: instant-payments}
spec:
  selector: {app: payments}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
  namespace: instant-payments
  annotations:
    timeoutbudget.dev/accept-from: instant-payments # PGOPTIONS is outside TB_*
    timeoutbudget.dev/in-code: variables
spec:
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger}
    spec:
      containers:
      - name: app
        image: reference
        args: [ledger]
        env:
        - {name: LISTEN, value: ":8080"}
        - {name: DATABASE_URL, value: "postgres://ledger@ledger-db/ledger"}
---
apiVersion: v1
kind: Service
metadata: {name: ledger, namespace: instant-payments}
spec:
  selector: {app: ledger}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheme
  namespace: instant-payments
spec:
  selector:
    matchLabels: {app: scheme}
  template:
    metadata:
      labels: {app: scheme}
    spec:
      containers:
      - name: app
        image: reference
        args: [scheme]
        env:
        - {name: LISTEN, value: ":8080"}
---
apiVersion: v1
kind: Service
metadata: {name: scheme, namespace: instant-payments}
spec:
  selector: {app: scheme}
  ports: [{name: http, port: 80, targetPort: 8080}]
