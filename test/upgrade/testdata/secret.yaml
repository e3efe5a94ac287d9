# PGOPTIONS was written beside a Secret that may set it too.
# want edge/app PGOPTIONS=-c statement_timeout={{.CoreDeadline}}
{{consenting "Deployment" "edge"}}
        envFrom: [{secretRef: {name: database}}]
{{budget "chain"}}
  chain:
  - {name: edge, timeout: {{.Edge}}ms, workloads: [{name: edge}], calls: [{to: db, client: Postgres}]}
  - {name: db, timeout: {{.Core}}ms, protocol: TCP}
