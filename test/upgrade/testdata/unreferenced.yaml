# The workload does not take its ConfigMap, and was given a checksum all the same.
# want chain-edge TB_DEADLINE_MS={{.EdgeDeadline}}
# want edge timeoutbudget.dev/checksum=
{{workload "Deployment" "edge"}}
{{budget "chain"}}
  chain:
  - {name: edge, timeout: {{.Edge}}ms, inject: ConfigMap, workloads: [{name: edge}]}
