package e2e_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestSomeoneElsesValueWinsAndCanBeHandedBack(t *testing.T) {
	w := running(t)
	w.apply(deployment("gateway"), deployment("payments"), usualPayment)
	w.await("pay", faultless)

	w.kubectl("set", "env", "deployment/gateway", "TB_PAYMENTS_TIMEOUT_MS=3000")
	findings := w.await("pay", "Ready=True", "Compliant=False", "CallerCutsShort", "SettingOverridden").Status.Findings
	w.contains(findings[0].Message, "3s (Deployment "+w.namespace+"/gateway env TB_PAYMENTS_TIMEOUT_MS)", "done twice")
	w.contains(findings[1].Message+findings[1].Fix, "by kubectl-set", "set env deployment/gateway TB_PAYMENTS_TIMEOUT_MS-")

	w.apply(payment("16s", "10s", "5s")) // An error from the cluster does not stop delivery.
	w.awaitEnv("gateway", "TB_DEADLINE_MS=15200", "TB_PAYMENTS_TIMEOUT_MS=3000")
	w.kubectl("set", "env", "deployment/gateway", "TB_DEADLINE_MS=14250") // An earlier value of ours, set on purpose.
	w.rest()
	w.awaitEnv("gateway", "TB_DEADLINE_MS=14250")

	w.kubectl("set", "env", "deployment/gateway", "TB_PAYMENTS_TIMEOUT_MS-", "TB_DEADLINE_MS-")
	w.awaitEnv("gateway", "TB_PAYMENTS_TIMEOUT_MS=10000", "TB_DEADLINE_MS=15200")
	w.await("pay", faultless, "!SettingOverridden")
}

func TestAReferencedConfigMapIsNeverShadowed(t *testing.T) {
	w := running(t)
	w.apply(configMap("own", "{OTHER: x}"), deployment("api", "envFrom: [{configMapRef: {name: own}}]"), single("api", "10s", ""))
	w.awaitEnv("api", "TB_DEADLINE_MS=9500")
	w.apply(configMap("own", `{TB_DEADLINE_MS: "70000"}`))
	w.await("api", "SettingOverridden", "CallerCutsShort")
	w.awaitEnv("api", "TB_DEADLINE_MS=")
	w.apply(configMap("own", "{OTHER: x}"))
	w.awaitEnv("api", "TB_DEADLINE_MS=9500")
}

func TestConfigMapsThatAreListedTogetherAreReadAndFollowed(t *testing.T) {
	w := newWorld(t)
	takes := func(name string) string { return deployment(name, "envFrom: [{configMapRef: {name: "+name+"}}]") }
	w.apply(configMap("gateway", `{TB_DEADLINE_MS: "14000"}`), configMap("payments", `{TB_DEADLINE_MS: "9000"}`), configMap("dashboard", "{a: b}"),
		takes("gateway"), takes("payments"), usualPayment)
	w.startOperator()
	w.contains(fmt.Sprint(w.await("pay", "SettingOverridden").Status.Findings), "is set to 14000", "is set to 9000")
	equal(w, "reads of single ConfigMaps", w.configMapReads(), 0)

	w.apply(configMap("payments", "{OTHER: x}"))
	w.awaitEnv("payments", "TB_DEADLINE_MS=9500")
	equal(w, "reads of single ConfigMaps", w.configMapReads(), 1)
}

func TestBudgetsThatDisagreeLeaveThePresentValue(t *testing.T) {
	w := running(t)
	w.apply(deployment("api"), single("first", "10s", ""))
	w.awaitEnv("api", "TB_DEADLINE_MS=9500")
	w.apply(single("second", "20s", ""))
	for _, name := range []string{"first", "second"} {
		w.await(name, "Ready=True", "Compliant=False", "SettingConflict", "Injected=SettingConflict")
	}
	w.writesNothing(w.crashOperator)

	w.apply(single("second", "10s", ""))
	w.await("first", faultless)
	w.apply(single("first", "20s", ""))
	w.await("second", "SettingConflict")
	equal(w, "writes while they agreed on the present value, or disagreed", w.restartsOf("api"), 1)

	w.apply(single("second", "40s", "") + "  envScope: batch")
	w.awaitEnv("api", "TB_DEADLINE_MS=19000", "TB_BATCH_DEADLINE_MS=38000")
	w.await("first", faultless)
}

func TestDeletingOrRecreatingABudgetRestartsNothing(t *testing.T) {
	w := running(t)
	w.apply(deployment("api"), single("api", "10s", ""))
	w.await("api", "Ready=True")
	template := w.deployment("api").Spec.Template
	for _, names := range [][2]string{{"api", "api"}, {"api", "renamed"}} {
		w.kubectl("delete", "tb", names[0])
		w.rest()
		w.apply(single(names[1], "10s", ""))
		w.await(names[1], faultless, "!SettingOverridden")
		equal(w, "the template", w.deployment("api").Spec.Template, template)
	}
	w.apply(single("renamed", "20s", ""))
	w.awaitEnv("api", "TB_DEADLINE_MS=19000")
}

func TestConsentIsNeededElsewhereAndOutsideThePrefix(t *testing.T) {
	const secret = "hunter2-password"
	w, other := running(t), newNamespace(t)
	other.apply(deployment("ledger", `env: [{name: TB_DEADLINE_MS, value: "4242"}]`), deployment("audit"))
	w.apply(deployment("api", "env: [{name: DB_URL, value: "+secret+"}, {name: PGOPTIONS, value: -c app.password="+secret+"}]"), budget("api", `
budget: 20s
mode: Enforce
chain:
- name: api
  timeout: 15s
  workloads: [{name: api}]
  env: [{name: SERVER_TIMEOUT, value: Deadline, unit: Seconds}, {name: DB_URL, value: Deadline}]
  calls: [{to: ledger, client: Postgres}]
- {name: ledger, timeout: 5s, workloads: [{namespace: `+other.namespace+`}, {name: audit, namespace: `+other.namespace+`}]}`))
	w.await("api", "Ready=True", unobserved, "NotObserved", "Injected=NoConsent")
	w.awaitEnv("api", "TB_DEADLINE_MS=", "SERVER_TIMEOUT=")
	if w.rest(); len(other.writes()) > 0 || strings.Contains(w.kubectl("get", "tb", "-o", "jsonpath={.items[0].status}"), "4242") {
		t.Errorf("the other namespace was read, or written: %v", other.writes())
	}

	w.kubectl("annotate", "deployment", "api", "timeoutbudget.dev/accept-from="+w.namespace)
	other.kubectl("annotate", "deployment", "--all", "timeoutbudget.dev/accept-from=elsewhere, "+w.namespace)
	w.awaitEnv("api", "SERVER_TIMEOUT=14", "DB_URL="+secret, "PGOPTIONS=-c app.password="+secret)
	other.awaitEnv("audit", "TB_DEADLINE_MS=4750")
	w.rest()
	shown := w.kubectl("get", "tb,events", "-o", "yaml") + w.operator.Log()
	w.contains(flat(shown), "4242", "add this to PGOPTIONS where it is set: -c statement_timeout=4750")
	if strings.Contains(shown, secret) {
		t.Errorf("a value that is not a number is shown:\n%s", shown)
	}
}

func TestARefusedWriteShowsAndIsTriedAgain(t *testing.T) {
	const secret = "hunter2-password"
	w := running(t)
	policy := `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: freeze}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments]}]
  validations:
  - {expression: "false", messageExpression: "'change freeze: ' + oldObject.spec.template.spec.containers[0].env[0].value"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: freeze}
spec:
  policyName: freeze
  validationActions: [Deny]
  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ` + w.namespace + `}}}`
	w.apply(deployment("api", "env: [{name: PASSWORD, value: "+secret+"}]"), policy)
	w.eventually(func() string {
		if _, err := w.try("", "label", "--dry-run=server", "deployment", "api", "poke=1"); err == nil {
			return "the policy is not in force yet"
		}
		return ""
	})
	before := w.deployment("api").ResourceVersion
	w.apply(single("api", "10s", ""))
	w.await("api", "Ready=True", "Injected=WriteFailed")
	shown := w.kubectl("get", "tb,events", "-o", "yaml") + w.operator.Log()
	if w.contains(flat(shown), "the ValidatingAdmissionPolicy freeze refused it (422"); strings.Contains(shown, secret) {
		t.Errorf("the refusal shows a password:\n%s", shown)
	}
	equal(w, "the workload's version", w.deployment("api").ResourceVersion, before)
	w.pipe(policy, "delete")
	w.awaitEnv("api", "TB_DEADLINE_MS=9500")
}

func TestVariablesThatKeepVanishingAreBackedOff(t *testing.T) {
	w := running(t)
	w.apply(deployment("api"), single("api", "10s", ""))
	for range 4 {
		w.awaitEnv("api", "TB_DEADLINE_MS=9500")
		w.pipe(deployment("api"), "replace")
	}
	w.await("api", "Injected=BackOff")
	w.apply(single("api", "20s", "")) // A new value is not held back.
	w.awaitEnv("api", "TB_DEADLINE_MS=19000")
}

func TestConfigMapDelivery(t *testing.T) {
	w := running(t)
	w.apply(configMap("pay-api", "{MINE: x}"), deployment("api"), single("pay", "10s", "inject: ConfigMap"))
	w.await("pay", "Injected=ConfigMapBlocked")
	equal(w, "someone else's ConfigMap", w.deliveredData(), map[string]string{"MINE": "x"})

	w.kubectl("delete", "configmap", "pay-api")
	w.await("pay", "Injected=ConfigMapNotReferenced", unobserved)
	w.apply(deployment("api", "envFrom: [{configMapRef: {name: pay-api}}]"))
	w.await("pay", "Injected=RollingOut", faultless)
	equal(w, "the ConfigMap", w.deliveredData(), map[string]string{"TB_DEADLINE_MS": "9500"})

	before := w.deployment("api").Spec.Template
	w.apply(single("pay", "20s", "inject: ConfigMap"))
	w.await("pay", faultless)
	after := w.deployment("api").Spec.Template
	equal(w, "the ConfigMap", w.deliveredData(), map[string]string{"TB_DEADLINE_MS": "19000"})
	equal(w, "the containers", after.Spec, before.Spec)
	if key := "timeoutbudget.dev/checksum"; after.Annotations[key] == before.Annotations[key] {
		t.Error("the pods are not restarted")
	}

	// Every workload that reads the ConfigMap must agree to a variable outside TB_*, named or not.
	w.apply(deployment("bystander", "envFrom: [{configMapRef: {name: pay-api}}]"))
	w.kubectl("annotate", "deployment", "api", "timeoutbudget.dev/accept-from="+w.namespace)
	w.rest()
	w.apply(single("pay", "20s", "inject: ConfigMap, env: [{name: LIMIT, value: Deadline}]"))
	w.await("pay", "Injected=NoConsent")
	w.kubectl("annotate", "deployment", "bystander", "timeoutbudget.dev/accept-from="+w.namespace)
	w.await("pay", "Injected=RollingOut")
	equal(w, "the mapped variable", w.deliveredData()["LIMIT"], "19000")
	w.writesNothing(func() { w.kubectl("delete", "tb", "pay") })
}

func TestRelease(t *testing.T) {
	w := running(t)
	w.apply(deployment("gateway", "env: [{name: OWN, value: kept}]"), deployment("payments"), usualPayment)
	w.await("pay", "Ready=True")
	w.kubectl("set", "env", "deployment/gateway", "TB_DEADLINE_MS=14000")
	w.contains(w.release("", "pay", "--yes"), "is in Enforce mode")

	w.kubectl("delete", "tb", "pay")
	w.contains(w.release("", "pay", "--dry-run"), "/payments will restart", "container app loses TB_DEADLINE_MS, TB_LEDGER_DB_MAX_ATTEMPTS, TB_LEDGER_DB_TIMEOUT_MS")
	w.contains(w.release("", "pay"), "nothing was changed")
	w.contains(w.release("", "other", "--yes"), "no budget is named other")
	w.awaitEnv("payments", "TB_DEADLINE_MS=9500")

	w.contains(w.release("y\n", "pay"), "/payments released")
	equal(w, "the variables", w.env("gateway"), map[string]string{"OWN": "kept", "TB_DEADLINE_MS": "14000"})
	equal(w, "the record", w.deployment("gateway").Annotations["timeoutbudget.dev/delivered"], "")
}
