# PGOPTIONS was written for a callee that is visibly PgBouncer.
# want edge/app PGOPTIONS=-c statement_timeout={{.CoreDeadline}}
{{consenting "Deployment" "edge"}}
{{workload "Deployment" "pgbouncer"}}
---
apiVersion: v1
kind: Service
metadata: {name: pgbouncer, namespace: pgbouncer}
spec: {selector: {app: pgbouncer}, ports: [{name: tcp-pgbouncer, port: 6432}]}
{{budget "chain"}}
  chain:
  - {name: edge, timeout: {{.Edge}}ms, workloads: [{name: edge}], calls: [{to: pgbouncer, client: Postgres}]}
  - {name: pgbouncer, timeout: {{.Core}}ms, protocol: TCP}
