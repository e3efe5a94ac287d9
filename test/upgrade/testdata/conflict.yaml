# A second budget comes to want another deadline, so the first one's stays.
# want core/app TB_DEADLINE_MS=4750
# want edge/app TB_DEADLINE_MS={{.EdgeDeadline}}
{{workload "Deployment" "edge"}}
{{workload "Deployment" "core"}}
{{budget "one"}}
  chain:
  - {name: edge, timeout: {{.Edge}}ms, workloads: [{name: edge}]}
  - {name: core, timeout: 5s, workloads: [{name: core}]}
{{- if .Later}}
{{budget "two"}}
  chain:
  - {name: core, timeout: {{.Core}}ms, workloads: [{name: core}]}
{{- end}}
