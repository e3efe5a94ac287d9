# Another workload's init container takes a ConfigMap with PGOPTIONS, and was never asked.
# want chain-edge PGOPTIONS=-c statement_timeout={{.CoreDeadline}}
{{consenting "Deployment" "edge"}}
        envFrom: [{configMapRef: {name: chain-edge}}]
{{workload "Deployment" "other"}}
      initContainers:
      - {name: migrate, image: migrate, envFrom: [{configMapRef: {name: chain-edge}}]}
{{budget "chain"}}
  chain:
  - {name: edge, timeout: {{.Edge}}ms, inject: ConfigMap, workloads: [{name: edge}], calls: [{to: db, client: Postgres}]}
  - {name: db, timeout: {{.Core}}ms, protocol: TCP}
