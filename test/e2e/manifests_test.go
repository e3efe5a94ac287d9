package e2e_test

import (
	"fmt"
	"strings"
)

func indent(text, by string) string {
	return by + strings.ReplaceAll(strings.Trim(text, "\n"), "\n", "\n"+by)
}

func budget(name, spec string) string {
	return fmt.Sprintf("apiVersion: timeoutbudget.dev/v1alpha1\nkind: TimeoutBudget\nmetadata: {name: %s}\nspec:\n%s\n", name, indent(spec, "  "))
}

// payment is the three-layer chain in Enforce mode, with its timeouts.
func payment(gateway, payments, database string) string {
	return budget("pay", fmt.Sprintf(`
budget: 20s
mode: Enforce
chain:
- {name: gateway, timeout: %s, workloads: [{name: gateway}]}
- {name: payments, timeout: %s, workloads: [{name: payments}]}
- {name: ledger-db, timeout: %s, protocol: TCP}`, gateway, payments, database))
}

var usualPayment = payment("15s", "10s", "5s")

// single is a budget over the one workload api, with further fields of its entry.
func single(name, timeout, fields string) string {
	return budget(name, fmt.Sprintf("budget: 60s\nmode: Enforce\nchain:\n- {name: api, timeout: %s, workloads: [{name: api}], %s}", timeout, fields))
}

// workload returns a manifest with one container, app, and further lines of it.
func workload(kind, name string, container ...string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %s
metadata:
  name: %[2]s
spec:
  selector:
    matchLabels: {app: %[2]s}
  template:
    metadata:
      labels: {app: %[2]s}
    spec:
      containers:
      - name: app
        image: app:v1
%s
`, kind, name, indent(strings.Join(container, "\n"), "        "))
}

func deployment(name string, container ...string) string {
	return workload("Deployment", name, container...)
}

func service(name string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata: {name: %[1]s}\nspec:\n  selector: {app: %[1]s}\n  ports: [{name: http, port: 80}]\n", name)
}

func configMap(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: %s\n", name, data)
}
