{{- if .Values.metrics.alerts.enabled }}
{{- /* Prometheus labels each series with the namespace of the pod that serves it. */}}
{{- $ours := printf "namespace=%q" .Release.Namespace }}
{{- $budget := "{{ $labels.budget_namespace }}/{{ $labels.budget }}" }}
{{- $describe := "kubectl describe tb -n {{ $labels.budget_namespace }} {{ $labels.budget }}" -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "timeoutbudget.metadata" . | nindent 2 }}
  {{- with .Values.metrics.alerts.labels }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  groups:
  - name: timeoutbudget
    {{- /* "max by" drops the pod's labels, so a new leader raises the same alert and not a second one. */}}
    rules:
    - alert: TimeoutBudgetInvalid
      expr: max by (budget_namespace, budget) (timeoutbudget_condition{ {{- $ours }}, condition="Stalled", status="True"})
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: Budget {{ $budget }} has an error in its spec, so nothing is delivered.
        description: {{ $describe }} shows the error and its fix.
    - alert: TimeoutBudgetViolated
      expr: |-
        max by (budget_namespace, budget) (timeoutbudget_condition{ {{- $ours }}, condition="Compliant", status="False"})
        unless on (budget_namespace, budget) timeoutbudget_condition{ {{- $ours }}, condition="Stalled", status="True"}
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: What is in force breaks budget {{ $budget }}, or a waiver has expired.
        description: {{ $describe }} shows each error and its fix.
    - alert: TimeoutBudgetNotVerified
      expr: max by (budget_namespace, budget) (timeoutbudget_verdict{ {{- $ours }}, verdict="Unverified"})
      for: 6h
      labels: {severity: warning}
      annotations:
        summary: Budget {{ $budget }} has been Unverified for 6 hours, so some of its limits are only planned.
        description: {{ $describe }} says which calls are not seen, and what cannot be read or found.
    - alert: TimeoutBudgetRolloutWaiting
      expr: max by (budget_namespace, budget) (timeoutbudget_rollout_waiting{ {{- $ours -}} }) > 0
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: A change to budget {{ $budget }} has been held back for 30 minutes.
        description: {{ $describe }} says for what, in the Injected condition.
    - alert: TimeoutBudgetOperatorDown
      expr: absent(leader_election_master_status{ {{- $ours }}, name="timeoutbudget"} == 1)
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: No replica of the operator in {{ .Release.Namespace }} leads, or none can be scraped.
        description: Workloads keep their values, but budgets are not evaluated and their alerts are silent.
    - alert: TimeoutBudgetOperatorFailing
      expr: sum by (namespace) (rate(controller_runtime_reconcile_errors_total{ {{- $ours }}, controller="timeoutbudget"}[5m])) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: The operator in {{ .Release.Namespace }} keeps failing to read or write.
        description: Its log names the budget and the cause.
{{- end }}
