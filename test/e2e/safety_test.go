package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"timeoutbudget.dev/timeoutbudget/test/controlplane"
)

// ledgerChain is gateway 15s > payments 10s > ledger, whose entry has these fields.
func ledgerChain(ledger string) string {
	return budget("pay", `
budget: 20s
mode: Enforce
chain:
- {name: gateway, timeout: 15s, workloads: [{}]}
- {name: payments, timeout: 10s, workloads: [{}]}
- {name: ledger, `+ledger+`}`)
}

var (
	usualLedger = ledgerChain("timeout: 5s, workloads: [{}]")
	cutLedger   = ledgerChain("timeout: 2s, workloads: [{}]")
)

// refunds is a second budget that calls the ledger.
func refunds(ledger string) string {
	return budget("refunds", "budget: 20s\nmode: Enforce\nchain:\n- {name: refunds, timeout: 12s, workloads: [{}]}\n- {name: ledger, "+ledger+"}")
}

// delivered returns a world in which the usual chain has been written. It has no pods.
func delivered(t *testing.T) *world {
	w := running(t)
	w.apply(deployment("gateway"), deployment("payments"), deployment("ledger"), usualLedger)
	w.awaitEnv("ledger", "TB_DEADLINE_MS=4750")
	w.awaitEnv("payments", "TB_LEDGER_TIMEOUT_MS=5000")
	w.await("pay", faultless)
	return w
}

// awaitHeld waits until the Injected condition of the budget pay has some words, and then demands that a variable has stayed.
func (w *world) awaitHeld(words, deployment, assignment string) {
	w.Helper()
	w.eventually(func() string {
		if injected := message(w.await("pay", "Injected=False"), "Injected"); !strings.Contains(injected, words) {
			return fmt.Sprintf("%q is missing from: %s", words, injected)
		}
		return ""
	})
	w.rest()
	name, value, _ := strings.Cut(assignment, "=")
	equal(w, name+" of "+deployment, w.env(deployment)[name], value)
}

func (w *world) heldFor(waiter, awaited string) string {
	return fmt.Sprintf("Deployment %s/%s is held for %s", w.namespace, waiter, strings.ReplaceAll(awaited, "NS", w.namespace))
}

func TestACutIsHeldWhileTheCalleeCannotBeWritten(t *testing.T) {
	for name, test := range map[string]struct {
		// obstruct returns the budget with the cut.
		obstruct func(w *world) string
		awaited  string
	}{
		"its name is misspelt": {
			func(*world) string { return ledgerChain("timeout: 2s, workloads: [{name: legder}]") },
			"ledger, whose limits are not known: Deployment NS/legder was not found",
		},
		"the budget only reads it": {
			func(*world) string { return ledgerChain("timeout: 2s, inject: None, workloads: [{}]") },
			"Deployment NS/ledger",
		},
		"another budget conflicts": {func(w *world) string {
			w.apply(budget("other", "budget: 20s\nmode: Enforce\nchain: [{name: ledger, timeout: 5s, workloads: [{}]}]"))
			w.await("other", "Ready=True")
			return cutLedger
		}, "Deployment NS/ledger"},
		"an old set env": {func(w *world) string {
			w.kubectl("set", "env", "deployment/ledger", "TB_DEADLINE_MS=4700")
			w.await("pay", "SettingOverridden")
			return cutLedger
		}, "Deployment NS/ledger"},
		"its deadline is in a Secret": {func(w *world) string {
			w.kubectl("patch", "deployment/ledger", "--type=json", "-p",
				`[{"op": "replace", "path": "/spec/template/spec/containers/0/env/0", "value": {"name": "TB_DEADLINE_MS", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}}]`)
			w.await("pay", "NotObserved")
			return cutLedger
		}, "Deployment NS/ledger, which has a limit that cannot be read"},
		"a mutating policy": {func(w *world) string {
			w.forceDeadline("deployments", "/spec/template/spec")
			return cutLedger
		}, "Deployment NS/ledger"},
	} {
		t.Run(name, func(t *testing.T) {
			w := delivered(t)
			w.apply(test.obstruct(w))
			w.awaitHeld(w.heldFor("payments", test.awaited), "payments", "TB_LEDGER_TIMEOUT_MS=5000")

			w.kubectl("annotate", "tb", "pay", "timeoutbudget.dev/rollout=Now")
			w.awaitEnv("payments", "TB_LEDGER_TIMEOUT_MS=2000")
		})
	}
}

func TestACutIsHeldOnceTheCalleeWithdrawsConsent(t *testing.T) {
	w, other := running(t), newNamespace(t)
	other.apply(deployment("ledger"))
	other.kubectl("annotate", "deployment/ledger", "timeoutbudget.dev/accept-from="+w.namespace)
	w.apply(deployment("gateway"), deployment("payments"), ledgerChain("timeout: 5s, workloads: [{namespace: "+other.namespace+"}]"))
	other.awaitEnv("ledger", "TB_DEADLINE_MS=4750")
	other.kubectl("annotate", "deployment/ledger", "timeoutbudget.dev/accept-from-")
	w.await("pay", "NotObserved")
	w.apply(ledgerChain("timeout: 2s, workloads: [{namespace: " + other.namespace + "}]"))
	w.awaitHeld(w.heldFor("payments", "ledger"), "payments", "TB_LEDGER_TIMEOUT_MS=5000")

	other.kubectl("annotate", "deployment/ledger", "timeoutbudget.dev/accept-from="+w.namespace)
	w.awaitEnv("payments", "TB_LEDGER_TIMEOUT_MS=2000")
}

func TestANewSidecarLeavesTheContainerUnambiguous(t *testing.T) {
	w := delivered(t)
	w.apply(deployment("ledger") + "      - {name: logs, image: shipper}\n")
	w.apply(cutLedger)
	w.awaitEnv("ledger", "TB_DEADLINE_MS=1900")
	w.awaitEnv("payments", "TB_LEDGER_TIMEOUT_MS=2000")
	w.await("pay", faultless, "!WorkloadNotFound")
	equal(w, "the sidecar's variables", w.deployment("ledger").Spec.Template.Spec.Containers[1].Env, nil)
}

func TestARaiseIsHeldForWhateverElseTimesTheCall(t *testing.T) {
	raise := ledgerChain("timeout: 8s, workloads: [{}]")
	t.Run("a caller's override", func(t *testing.T) {
		w := delivered(t)
		w.kubectl("set", "env", "deployment/payments", "TB_LEDGER_TIMEOUT_MS=5100")
		w.await("pay", "SettingOverridden")
		w.apply(raise)
		w.awaitHeld(w.heldFor("ledger", "Deployment NS/payments"), "ledger", "TB_DEADLINE_MS=4750")
		w.kubectl("set", "env", "deployment/payments", "TB_LEDGER_TIMEOUT_MS-")
		w.awaitEnv("ledger", "TB_DEADLINE_MS=7600")
	})
	t.Run("a proxy", func(t *testing.T) {
		w := delivered(t)
		w.apply(service("gateway"), ingress("gateway", 15))
		w.rest()
		w.apply(strings.Replace(usualLedger, "15s", "18s", 1))
		w.awaitHeld(w.heldFor("gateway", "ingress-nginx, which gives up after 15s"), "gateway", "TB_DEADLINE_MS=14250")
		w.apply(ingress("gateway", 18))
		w.awaitEnv("gateway", "TB_DEADLINE_MS=17100")
	})
	t.Run("another budget that is invalid", func(t *testing.T) {
		w := delivered(t)
		w.apply(deployment("refunds"), refunds("timeout: 5s, inject: None, workloads: [{}]"))
		w.awaitEnv("refunds", "TB_LEDGER_TIMEOUT_MS=5000")
		w.apply(refunds("timeout: 5s, inject: None, workloads: [{}], calls: [{to: nowhere}]"))
		w.await("refunds", "InvalidChain")
		w.apply(raise)
		w.awaitHeld(w.heldFor("ledger", "budget NS/refunds"), "ledger", "TB_DEADLINE_MS=4750")
	})
}

func ingress(name string, seconds int) string {
	return fmt.Sprintf(`apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: %[1]s, annotations: {nginx.ingress.kubernetes.io/proxy-read-timeout: "%d"}}
spec: {ingressClassName: nginx, defaultBackend: {service: {name: %[1]s, port: {number: 80}}}}
`, name, seconds)
}

func TestAWaivedCutIsDelivered(t *testing.T) {
	w := delivered(t)
	w.apply(budget("pay", `
budget: 20s
mode: Enforce
waivers: [{rule: CallerCutsShort, service: ledger, reason: PAY-1, expires: 2999-01-01}]
chain:
- {name: payments, timeout: 10s, workloads: [{}], calls: [{to: ledger, timeout: 2s}]}
- {name: ledger, timeout: 5s, workloads: [{}]}`))
	w.awaitEnv("payments", "TB_LEDGER_TIMEOUT_MS=2000")
}

func TestTheOrderHoldsOverEveryBudgetThatCallsAWorkload(t *testing.T) {
	for name, reference := range map[string]string{
		"both write it":            "workloads: [{}]",
		"one only reads it":        "inject: None, workloads: [{}]",
		"one has only its Service": "protocol: HTTP",
	} {
		t.Run(name, func(t *testing.T) {
			w := serving(t, "Env")
			w.apply(service("ledger"), deployment("refunds"))
			w.guardPods()
			w.startOperator()
			// The second caller is the slowest to roll, so that a ledger which did not wait would meet its old pods.
			for _, timeout := range []string{"5s", "8s", "2s"} {
				stop := w.startKubelet(func(pod *corev1.Pod) bool { return pod.Labels["app"] != "refunds" })
				w.apply(ledgerChain("timeout: "+timeout+", workloads: [{}]"), refunds("timeout: "+timeout+", "+reference))
				w.awaitEnv("refunds", "TB_LEDGER_TIMEOUT_MS="+strings.Replace(timeout, "s", "000", 1))
				if timeout == "8s" {
					w.awaitHeld("ledger waits for Deployment "+w.namespace+"/refunds", "ledger", "TB_DEADLINE_MS=4750")
				}
				stop()
				stop = w.startKubelet(nil)
				w.await("pay", "Injected=True")
				w.await("refunds", "Injected=True")
				stop()
			}
			equal(w, "writes", []int{w.restartsOf("ledger"), w.restartsOf("payments"), w.restartsOf("refunds")}, []int{3, 3, 3})
		})
	}
}

// rolledOut returns a world in which every layer has two ready pods with the usual values. No kubelet runs.
func rolledOut(t *testing.T) *world {
	w := serving(t, "Env")
	w.startOperator()
	stop := w.startKubelet(nil)
	w.apply(usualLedger)
	w.await("pay", "Injected=True")
	stop()
	return w
}

// markUnready fails the readiness probe of so many of an application's pods.
func (w *world) markUnready(app string, count int) {
	for _, pod := range w.pods(w.Context()) {
		if pod.Labels["app"] == app && count > 0 {
			count--
			before := pod.DeepCopy()
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
			w.must(plane.Client.Status().Patch(w.Context(), &pod, client.MergeFrom(before)))
		}
	}
}

func TestAPodThatMayBecomeReadyAgainCounts(t *testing.T) {
	w := rolledOut(t)
	w.guardPods()
	w.markUnready("ledger", 2)
	w.eventually(func() string {
		if ready := w.deployment("ledger").Status.ReadyReplicas; ready > 0 {
			return "the ledger is still ready"
		}
		return ""
	})
	w.apply(cutLedger)
	w.awaitHeld("payments waits for Deployment "+w.namespace+"/ledger", "payments", "TB_LEDGER_TIMEOUT_MS=5000")
	w.startKubelet(nil)
	w.await("pay", "Injected=True")
	w.awaitEnv("payments", "TB_LEDGER_TIMEOUT_MS=2000")
}

func TestACutOfMoreThanTenfoldIsHeld(t *testing.T) {
	w := delivered(t)
	w.apply(ledgerChain("timeout: 5ms, workloads: [{}]"))
	w.await("pay", "Injected=LargeCut")
	w.awaitHeld("TB_DEADLINE_MS would fall from 4.75s to 4ms", "ledger", "TB_DEADLINE_MS=4750")
	w.awaitEnv("payments", "TB_LEDGER_TIMEOUT_MS=5000")

	w.apply(ledgerChain("timeout: 400ms, p99: 100ms, workloads: [{}]"))
	w.awaitEnv("payments", "TB_LEDGER_TIMEOUT_MS=400")

	w.apply(ledgerChain("timeout: 5ms, workloads: [{}]"))
	w.await("pay", "Injected=LargeCut")
	w.kubectl("annotate", "tb", "pay", "timeoutbudget.dev/rollout=Now")
	w.awaitEnv("ledger", "TB_DEADLINE_MS=4")
}

func TestAnExpiredWaiverCoversNoEdit(t *testing.T) {
	waiver := func(expires string) string {
		return "  waivers: [{rule: OrderInverted, reason: PAY-1, expires: " + expires + "}]\n"
	}
	w := delivered(t)
	w.apply(ledgerChain("timeout: 12s, workloads: [{}]") + waiver("2020-01-01"))
	w.await("pay", "Injected=WaiverExpired", "Compliant=False")
	w.writesNothing(w.crashOperator)
	w.awaitHeld("edited after its waiver of OrderInverted", "payments", "TB_LEDGER_TIMEOUT_MS=5000")

	// The clock cannot be moved, so the status is set to what an operator that saw this generation before midnight leaves.
	w.stopOperator()
	stored := w.await("pay")
	for i := range stored.Status.Conditions {
		if stored.Status.Conditions[i].Type == "Ready" {
			stored.Status.Conditions[i].Reason = "SpecValid"
		}
	}
	w.must(plane.Client.Status().Update(w.Context(), stored))
	w.startOperator()
	w.awaitEnv("ledger", "TB_DEADLINE_MS=11400")
	w.await("pay", "Ready=True", "WaiverExpired")
}

func TestASlowWebhookHoldsUpOnlyItsOwnNamespace(t *testing.T) {
	const slowBudgets = 40
	w, slow := rolledOut(t), newNamespace(t)
	var workloads, budgets []string
	for i := range slowBudgets {
		name := fmt.Sprint("api-", i)
		workloads = append(workloads, deployment(name))
		budgets = append(budgets, budget(name, "budget: 20s\nmode: Enforce\nchain: [{name: "+name+", workloads: [{}]}]"))
	}
	slow.apply(workloads...)
	slow.startKubelet(nil)
	slow.kubectl("wait", "--for=condition=Available", "deployments", "--all", "--timeout="+controlplane.Patience.String())
	asked := slow.delayWrites()
	slow.apply(budgets...)
	w.eventually(func() string {
		if asked() < 2 {
			return "the webhook has not been asked yet"
		}
		return ""
	})

	w.startKubelet(nil)
	w.apply(cutLedger)
	w.await("pay", "Injected=True")
	if asked() > slowBudgets/2 {
		t.Errorf("the rollout ended only after %d of the %d slow writes had begun", asked(), slowBudgets)
	}
}
