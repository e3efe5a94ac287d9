package e2e_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestARaiseWaitsForPodsThatHaveARenamedVariable(t *testing.T) {
	w := rolledOut(t)
	w.apply(budget("pay", `
budget: 20s
mode: Enforce
chain:
- {name: gateway, timeout: 15s, workloads: [{}], calls: [{to: payments}]}
- {name: payments, timeout: 10s, workloads: [{}], calls: [{to: ledger, name: books}]}
- {name: ledger, timeout: 8s, workloads: [{}]}`))
	w.awaitEnv("payments", "TB_BOOKS_TIMEOUT_MS=8000", "TB_LEDGER_TIMEOUT_MS=")
	w.awaitHeld("ledger waits for Deployment "+w.namespace+"/payments", "ledger", "TB_DEADLINE_MS=4750")
	w.startKubelet(nil)
	w.awaitEnv("ledger", "TB_DEADLINE_MS=7600")
}

func TestAnExpiredWaiverLiftsNoHold(t *testing.T) {
	w := delivered(t)
	w.kubectl("set", "env", "deployment/ledger", "TB_DEADLINE_MS=4700")
	w.await("pay", "SettingOverridden")
	w.apply(cutLedger + "  waivers: [{rule: CallerCutsShort, service: ledger, reason: PAY-1, expires: 2020-01-01}]\n")
	w.awaitHeld(w.heldFor("payments", "Deployment NS/ledger"), "payments", "TB_LEDGER_TIMEOUT_MS=5000")
}

func TestALargeCutStaysHeldWhenTheWorkloadIsReplaced(t *testing.T) {
	w := delivered(t)
	w.apply(ledgerChain("timeout: 5ms, workloads: [{}]"))
	w.await("pay", "Injected=LargeCut")
	w.pipe(deployment("ledger"), "replace")
	w.awaitHeld("ledger is not written, because this budget would cut", "ledger", "TB_DEADLINE_MS=")
	w.apply(usualLedger)
	w.awaitEnv("ledger", "TB_DEADLINE_MS=4750")
}

func TestAnExpandedVariableMovesToTheConfigMap(t *testing.T) {
	const args = "args: ['--deadline=$(TB_DEADLINE_MS)']"
	w := running(t)
	w.apply(deployment("api", args), single("pay", "10s", ""))
	w.awaitEnv("api", "TB_DEADLINE_MS=9500")
	w.apply(single("pay", "8s", "inject: ConfigMap"), deployment("api", args, "envFrom: [{configMapRef: {name: pay-api}}]"))
	w.awaitEnv("api", "TB_DEADLINE_MS=")
	w.awaitDeliveredDeadline("7600")
}

func TestPuttingBackAKeyRestartsNothingAndBacksOff(t *testing.T) {
	w := running(t)
	w.apply(deployment("api", "envFrom: [{configMapRef: {name: pay-api}}]"), single("pay", "10s", "inject: ConfigMap"))
	w.awaitDeliveredDeadline("9500")
	w.rest()
	generation := w.deployment("api").Generation
	for range 4 {
		w.awaitDeliveredDeadline("9500")
		w.kubectl("patch", "configmap/pay-api", "-p", `{"data": {"TB_DEADLINE_MS": ""}}`)
	}
	w.await("pay", "Injected=BackOff")
	equal(w, "the generation", w.deployment("api").Generation, generation)
}

func TestACutNamesAReaderThatNothingRestarts(t *testing.T) {
	const reference = "envFrom: [{configMapRef: {name: pay-ledger, optional: true}}]"
	w := serving(t, "Env")
	w.apply(deployment("ledger", reference))
	w.startOperator()
	w.startKubelet(nil)
	w.apply(ledgerChain("timeout: 5s, inject: ConfigMap, workloads: [{}]"))
	w.await("pay", "Injected=True")
	w.apply(deployment("worker", reference))
	w.kubectl("rollout", "status", "deployment/worker")
	w.apply(ledgerChain("timeout: 2s, inject: ConfigMap, workloads: [{}]"))
	w.awaitHeld("run kubectl rollout restart on it", "payments", "TB_LEDGER_TIMEOUT_MS=5000")
	w.kubectl("rollout", "restart", "deployment/worker")
	w.awaitEnv("payments", "TB_LEDGER_TIMEOUT_MS=2000")
}

func (w *world) awaitDeliveredDeadline(value string) {
	w.Helper()
	w.eventually(func() string {
		var stored corev1.ConfigMap
		if err := plane.Client.Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: "pay-api"}, &stored); err != nil {
			return err.Error()
		}
		if deadline := stored.Data["TB_DEADLINE_MS"]; deadline != value {
			return "the deadline is " + deadline
		}
		return ""
	})
}
