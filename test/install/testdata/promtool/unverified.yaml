# The test writes rules.yaml from the chart. Each series has a sample a minute.
rule_files: [rules.yaml]
tests:
- interval: 1m
  input_series:
  # It stays Unverified, through a change of leader after three hours.
  - series: timeoutbudget_verdict{namespace="home", pod="first", budget_namespace="shop", budget="stays", verdict="Unverified"}
    values: 1+0x180 stale
  - series: timeoutbudget_verdict{namespace="home", pod="second", budget_namespace="shop", budget="stays", verdict="Unverified"}
    values: _x181 1+0x240
  - series: timeoutbudget_condition{namespace="home", budget_namespace="shop", budget="stays", condition="Compliant", status="Unknown"}
    values: 1+0x420
  # It passes after five hours.
  - series: timeoutbudget_verdict{namespace="home", budget_namespace="shop", budget="mended", verdict="Unverified"}
    values: 1+0x300 stale
  - series: timeoutbudget_verdict{namespace="home", budget_namespace="shop", budget="mended", verdict="Pass"}
    values: _x301 1+0x120
  - series: timeoutbudget_verdict{namespace="home", budget_namespace="shop", budget="fails", verdict="Fail"}
    values: 1+0x420
  - series: timeoutbudget_verdict{namespace="another-release", budget_namespace="shop", budget="theirs", verdict="Unverified"}
    values: 1+0x420
  alert_rule_test:
  - {eval_time: 5h55m, alertname: TimeoutBudgetNotVerified, exp_alerts: []}
  - eval_time: 6h5m
    alertname: TimeoutBudgetNotVerified
    exp_alerts:
    - exp_labels: {severity: warning, budget_namespace: shop, budget: stays}
      exp_annotations:
        summary: Budget shop/stays has been Unverified for 6 hours, so some of its limits are only planned.
        description: kubectl describe tb -n shop stays says which calls are not seen, and what cannot be read or found.
  promql_expr_test:
  # No second alert tells of the same budget.
  - expr: count(ALERTS{budget="stays"})
    eval_time: 6h5m
    exp_samples: [{labels: "{}", value: 1}]
