# Two budgets that agree on one callee.
# want edge/app TB_CORE_TIMEOUT_MS={{.Core}}
# want other/app TB_CORE_TIMEOUT_MS={{.Core}}
# want core/app TB_DEADLINE_MS={{.CoreDeadline}}
{{workload "Deployment" "edge"}}
{{workload "Deployment" "other"}}
{{workload "Deployment" "core"}}
{{budget "one"}}
  chain:
  - {name: edge, timeout: {{.Edge}}ms, workloads: [{name: edge}]}
  - {name: core, timeout: {{.Core}}ms, workloads: [{name: core}]}
{{budget "two"}}
  chain:
  - {name: other, timeout: {{.Edge}}ms, workloads: [{name: other}]}
  - {name: core, timeout: {{.Core}}ms, workloads: [{name: core}]}
