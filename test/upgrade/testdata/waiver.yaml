# An unsafe retry was delivered under a waiver that had expired.
# want edge/app TB_CORE_MAX_ATTEMPTS=2
# want edge/app TB_CORE_TIMEOUT_MS={{.Core}}
{{workload "Deployment" "edge"}}
{{workload "Deployment" "core"}}
{{budget "chain"}}
  waivers: [{rule: UnsafeRetry, reason: Keys are on their way, expires: "2020-01-31"}]
  chain:
  - {name: edge, timeout: 30s, workloads: [{name: edge}], calls: [{to: core, retry: {maxAttempts: 2}}]}
  - {name: core, timeout: {{.Core}}ms, workloads: [{name: core}]}
