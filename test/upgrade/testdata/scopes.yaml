# Two budgets with variables of their own in one workload.
# want edge/app TB_INSTANT_DEADLINE_MS={{.CoreDeadline}}
# want edge/app TB_BATCH_DEADLINE_MS={{.EdgeDeadline}}
{{workload "Deployment" "edge"}}
{{budget "instant"}}
  envScope: instant
  chain:
  - {name: edge, timeout: {{.Core}}ms, workloads: [{name: edge}]}
{{budget "batch"}}
  envScope: batch
  chain:
  - {name: edge, timeout: {{.Edge}}ms, workloads: [{name: edge}]}
