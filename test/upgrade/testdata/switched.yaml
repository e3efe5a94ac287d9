# From ConfigMap to Env, with envFrom left in place and a retry dropped.
# want chain-edge TB_CORE_TOTAL_TIMEOUT_MS=9000
# want edge{{if .Later}}/app TB_DEADLINE_MS={{.EdgeDeadline}}{{else}} timeoutbudget.dev/checksum={{end}}
{{workload "Deployment" "edge"}}
        envFrom: [{configMapRef: {name: chain-edge}}]
{{budget "chain"}}
  chain:
  - name: edge
    timeout: {{.Edge}}ms
    inject: {{if .Later}}Env{{else}}ConfigMap{{end}}
    workloads: [{name: edge}]
    calls:
    - to: core
      {{if not .Later}}retry: {maxAttempts: 2, when: [ConnectFailure], totalTimeout: 9s}{{end}}
  - {name: core, timeout: {{.Core}}ms}
