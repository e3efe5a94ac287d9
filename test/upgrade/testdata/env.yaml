# Plain variables, after the application's own, with a retry that the later edits drop.
# want edge/app TB_CORE_TIMEOUT_MS={{.Core}}
# want core/app TB_DEADLINE_MS={{.CoreDeadline}}
# want core/app TB_KEY_RETENTION_MS=86400000
{{workload "Deployment" "edge"}}
        env: [{name: ZONE, value: a}, {name: AGENT, value: "$(ZONE)"}]
{{workload "Deployment" "core"}}
{{budget "chain"}}
  chain:
  - name: edge
    timeout: {{.Edge}}ms
    propagatesDeadline: true
    workloads: [{name: edge}]
    calls:
    - to: core
      connectTimeout: 1s
      {{if not .Later}}retry: {maxAttempts: 2, budgetPercent: 10}{{end}}
  - name: core
    timeout: {{.Core}}ms
    idempotency: Key
    key: {header: Idempotency-Key, retention: 24h, store: Durable}
    workloads: [{name: core}]
