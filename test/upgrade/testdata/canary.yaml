# A canary with a long deadline of its own stands behind the callee's Service.
# want edge/app TB_CORE_TIMEOUT_MS={{.Core}}
# want core/app TB_DEADLINE_MS={{.CoreDeadline}}
{{workload "Deployment" "edge"}}
{{workload "Deployment" "core"}}
{{workload "Deployment" "core-canary"}}
        env: [{name: TB_DEADLINE_MS, value: "30000"}]
---
apiVersion: v1
kind: Service
metadata: {name: core, namespace: canary}
spec: {selector: {app: core}, ports: [{name: http, port: 80}]}
{{budget "chain"}}
  chain:
  - {name: edge, timeout: {{.Edge}}ms, workloads: [{name: edge}]}
  - {name: core, timeout: {{.Core}}ms, workloads: [{name: core}]}
