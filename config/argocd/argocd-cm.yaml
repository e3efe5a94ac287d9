# A patch for Argo CD's own ConfigMap. Without it, Argo CD counts any budget as healthy.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.timeoutbudget.dev_TimeoutBudget: |
    local health = {status = "Progressing", message = "Waiting for the operator to evaluate this budget"}
    if obj.status == nil or obj.status.observedGeneration ~= obj.metadata.generation then
      return health
    end
    local conditions = obj.status.conditions or {}
    local byType = {}
    for i = 1, #conditions do
      byType[conditions[i].type] = conditions[i]
    end
    if byType.Stalled ~= nil and byType.Stalled.status == "True" then
      return {status = "Degraded", message = byType.Stalled.message}
    end
    -- Health never waits for workloads, which may be in a later sync wave. So an Unverified budget is healthy.
    if byType.Ready ~= nil and byType.Ready.status == "True" then
      return {status = "Healthy", message = (byType.Compliant or byType.Ready).message}
    end
    return health
