# The manifest declares edge's deadline, and the test sets core's with kubectl after the first edit.
# want edge/app TB_DEADLINE_MS=8000
# want edge/app TB_CORE_TIMEOUT_MS={{.Core}}
# want core/app TB_DEADLINE_MS={{if .Later}}3000{{else}}{{.CoreDeadline}}{{end}}
{{workload "Deployment" "edge"}}
        env: [{name: TB_DEADLINE_MS, value: "8000"}]
{{workload "Deployment" "core"}}
{{budget "chain"}}
  chain:
  - {name: edge, timeout: {{.Edge}}ms, workloads: [{name: edge}]}
  - {name: core, timeout: {{.Core}}ms, workloads: [{name: core}]}
