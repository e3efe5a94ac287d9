# want edge/app TB_CORE_TIMEOUT_MS={{.Core}}
# want core/app TB_DEADLINE_MS={{.CoreDeadline}}
{{workload "DaemonSet" "edge"}}
{{workload "StatefulSet" "core"}}
{{budget "chain"}}
  chain:
  - {name: edge, timeout: {{.Edge}}ms, workloads: [{kind: DaemonSet, name: edge}]}
  - {name: core, timeout: {{.Core}}ms, workloads: [{kind: StatefulSet, name: core}]}
