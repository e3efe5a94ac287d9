# want chain-edge TB_CORE_TIMEOUT_MS={{.Core}}
# want chain-core TB_DEADLINE_MS={{.CoreDeadline}}
# want edge timeoutbudget.dev/checksum=
{{workload "Deployment" "edge"}}
        envFrom: [{configMapRef: {name: chain-edge}}]
{{workload "Deployment" "core"}}
        envFrom: [{configMapRef: {name: chain-core}}]
{{budget "chain"}}
  chain:
  - {name: edge, timeout: {{.Edge}}ms, inject: ConfigMap, workloads: [{name: edge}]}
  - {name: core, timeout: {{.Core}}ms, inject: ConfigMap, workloads: [{name: core}]}
