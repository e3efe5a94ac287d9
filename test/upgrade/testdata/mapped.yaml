# Only edge consents. core was given its TB_* variables without the mapped one.
# want edge/app SERVER_TIMEOUT={{.EdgeDeadline}}ms
# want edge/app BACKEND_TIMEOUT={{.Core}}
# want edge/app BACKEND_RETRIES=0
# want core/app TB_DEADLINE_MS={{.CoreDeadline}}
{{consenting "Deployment" "edge"}}
{{workload "Deployment" "core"}}
{{budget "chain"}}
  chain:
  - name: edge
    timeout: {{.Edge}}ms
    workloads: [{name: edge}]
    env: [{name: SERVER_TIMEOUT, value: Deadline, unit: Duration}]
    calls:
    - to: core
      env: [{name: BACKEND_TIMEOUT, value: Timeout}, {name: BACKEND_RETRIES, value: Retries}]
  - name: core
    timeout: {{.Core}}ms
    workloads: [{name: core}]
    env: [{name: SERVER_TIMEOUT, value: Deadline, unit: Seconds}]
