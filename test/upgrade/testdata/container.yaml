# The budget comes to name another container.
# want edge/{{if .Later}}worker{{else}}app{{end}} TB_DEADLINE_MS={{.EdgeDeadline}}
{{workload "Deployment" "edge"}}
      - {name: worker, image: worker}
{{budget "chain"}}
  chain:
  - {name: edge, timeout: {{.Edge}}ms, workloads: [{name: edge, container: {{if .Later}}worker{{else}}app{{end}}}]}
