package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestWhatIsNotWrittenIsJudgedByWhatTheWorkloadsHave(t *testing.T) {
	for name, stopWrites := range map[string]func(*world){
		"paused": func(w *world) { w.kubectl("annotate", "tb", "pay", "timeoutbudget.dev/rollout=Paused") },
		"read-only": func(w *world) {
			w.stopOperator()
			w.startOperator("--read-only")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := delivered(t)
			w.apply(service("gateway"), ingress("gateway", 12))
			w.await("pay", "ProxyCutsShort")
			stopWrites(w)
			w.apply(strings.Replace(usualLedger, "15s", "12s", 1))
			w.contains(w.await("pay", "Injected=False", "Compliant=False", "ProxyCutsShort").Status.Findings[0].Message, "14.25s")
			equal(w, "the finding of check", w.check("", "--cluster")[0].Rule, "ProxyCutsShort")
		})
	}
}

func TestAnOrdinaryCutRaisesNoAlarm(t *testing.T) {
	w := rolledOut(t)
	w.apply(layered("7s", "Env"))
	w.await("pay", "Injected=WaitingForNeighbour", faultless)
}

func TestValuesThatAreLeftBehindAreReported(t *testing.T) {
	spec := func(name, fields, retry string) string {
		return budget("pay", fmt.Sprintf("budget: 60s\nmode: Enforce\nchain:\n- {name: %s, timeout: 30s, %s, calls: [{to: ledger, %s}]}\n- {name: ledger, timeout: 5s, idempotency: Key}", name, fields, retry))
	}
	const retry = "retry: {maxAttempts: 2, totalTimeout: 6s}"
	for name, test := range map[string]struct{ before, after, want string }{
		"from ConfigMap to Env": {
			spec("api", "inject: ConfigMap, workloads: [{container: app}]", retry), spec("api", "workloads: [{container: app}]", ""), "TB_LEDGER_TOTAL_TIMEOUT_MS is set by budget",
		},
		"the entry is renamed": {
			spec("api", "inject: ConfigMap, workloads: [{container: app}]", retry), spec("web", "workloads: [{name: api, container: app}]", ""), "TB_LEDGER_TOTAL_TIMEOUT_MS is set by budget",
		},
		"another container is named": {
			spec("api", "workloads: [{container: app}]", retry), spec("api", "workloads: [{container: other}]", ""), "TB_LEDGER_TOTAL_TIMEOUT_MS, which this budget once wrote",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t)
			w.apply(deployment("api", "envFrom: [{configMapRef: {name: pay-api, optional: true}}]")+"      - {name: other, image: app}\n", test.before)
			w.await("pay", "Injected=RollingOut", "!SettingOverridden")
			w.apply(test.after)
			w.contains(fmt.Sprint(w.await("pay", "SettingOverridden").Status.Findings), test.want)
		})
	}
}

func TestAllThatTheServiceSelectsAreReadAndOnlyTheNamedWritten(t *testing.T) {
	w := delivered(t)
	canary := strings.ReplaceAll(deployment("canary", `env: [{name: TB_DEADLINE_MS, value: "30000"}]`), "{app: canary}", "{app: ledger, track: canary}")
	w.apply(service("ledger"), canary)
	w.contains(w.await("pay", "CallerCutsShort").Status.Findings[0].Message, "30s (Deployment "+w.namespace+"/canary")
	w.rest()
	equal(w, "writes to the canary", w.restartsOf("canary"), 0)
}

func TestPodsAreBelievedOverTheTemplate(t *testing.T) {
	w := rolledOut(t)
	w.guardPods()
	w.forceDeadline("pods", "/spec")
	stopKubelet := w.startKubelet(nil)
	w.apply(cutLedger)
	w.await("pay", "Injected=PodsDiffer")
	w.awaitHeld(w.heldFor("payments", "Deployment NS/ledger"), "payments", "TB_LEDGER_TIMEOUT_MS=5000")

	w.kubectl("annotate", "tb", "pay", "timeoutbudget.dev/rollout=Paused")
	w.apply(ledgerChain("timeout: 8s, workloads: [{}]"))
	w.kubectl("annotate", "tb", "pay", "timeoutbudget.dev/rollout-")
	stored := w.await("pay", "Injected=PodsDiffer", "SettingOverridden")
	w.contains(stored.Status.Findings[0].Message, "whatever changes its pods to 4750")

	// Another workload's rollout must not make it forget them.
	stopKubelet()
	w.kubectl("set", "image", "deployment/gateway", "app=app:v2")
	w.awaitHeld("gateway has had the values", "gateway", "TB_DEADLINE_MS=14250")
	w.await("pay", "Injected=PodsDiffer", "SettingOverridden")
}

func TestAnExportAppliedByHandDoesNotFreezeAHelmWorkload(t *testing.T) {
	w := running(t)
	w.must(helm(w).apply(deployment("api", "env: [{name: OWN, value: kept}]"), false))
	w.apply(single("api", "10s", ""))
	w.awaitEnv("api", "TB_DEADLINE_MS=9500")
	w.apply(w.export("api"))
	w.apply(single("api", "20s", ""))
	w.awaitEnv("api", "TB_DEADLINE_MS=19000")

	w.kubectl("set", "env", "deployment/api", "TB_DEADLINE_MS-")
	for _, next := range [][2]string{{"30s", "28500"}, {"40s", "38000"}} {
		w.apply(single("api", next[0], ""))
		w.awaitEnv("api", "TB_DEADLINE_MS="+next[1])
	}
}

func TestANewTemplateIsNotAFight(t *testing.T) {
	w := running(t)
	w.apply(deployment("api"), single("api", "10s", ""))
	for version := range 8 {
		w.pipe(strings.Replace(deployment("api"), "app:v1", fmt.Sprint("app:v2.", version), 1), "replace")
		w.awaitEnv("api", "TB_DEADLINE_MS=9500")
	}
	w.rest()
	if events := w.kubectl("get", "events"); strings.Contains(events, "BackOff") {
		t.Errorf("the operator backed off:\n%s", events)
	}
}

func TestAnOverrideLastsUnderFluxWithAFieldManagerOfItsOwn(t *testing.T) {
	w := running(t)
	git, manifest := flux(w), deployment("api", "env: [{name: OWN, value: kept}]")
	w.must(git.apply(manifest, false))
	w.apply(single("api", "10s", ""))
	w.awaitEnv("api", "TB_DEADLINE_MS=9500")

	w.kubectl("set", "env", "deployment/api", "TB_DEADLINE_MS=9000")
	w.must(git.apply(strings.Replace(manifest, "app:v1", "app:v2", 1), false))
	w.awaitEnv("api", "TB_DEADLINE_MS=9500") // Flux has taken kubectl's value away.

	w.kubectl("set", "env", "--field-manager=override", "deployment/api", "TB_DEADLINE_MS=9000")
	w.must(git.apply(strings.Replace(manifest, "app:v1", "app:v3", 1), false))
	w.rest()
	equal(w, "the override", w.env("api")["TB_DEADLINE_MS"], "9000")
	w.contains(w.await("api", "SettingOverridden").Status.Findings[0].Fix, "set env deployment/api TB_DEADLINE_MS-")
	w.kubectl("set", "env", "deployment/api", "TB_DEADLINE_MS-")
	w.awaitEnv("api", "TB_DEADLINE_MS=9500")
}

func TestDescribeShowsEachFindingOnceInATerminalsWidth(t *testing.T) {
	w := running(t)
	spec := []string{"budget: 60s\nmode: Enforce\nchain:"}
	var workloads []string
	for i := range 40 {
		name := fmt.Sprintf("settlement-%02d", i)
		spec = append(spec, fmt.Sprintf("- {name: %s, timeout: %ds, workloads: [{}]}", name, 50-i))
		if i%8 == 1 {
			workloads = append(workloads, deployment(name, `env: [{name: TB_DEADLINE_MS, value: "70000"}]`))
		} else if i%8 != 2 {
			workloads = append(workloads, deployment(name))
		}
	}
	w.apply(append(workloads, budget("long", strings.Join(spec, "\n")))...)
	findings := w.await("long", "CallerCutsShort", "WorkloadNotFound").Status.Findings
	w.rest()
	described := w.kubectl("describe", "tb", "--show-events=false")
	for line := range strings.Lines(described) {
		if utf8.RuneCountInString(line) > 121 {
			t.Errorf("a line is too wide: %s", line)
		}
	}
	for _, finding := range findings {
		if finding.Severity == "Error" {
			equal(w, "mentions of "+finding.Message, strings.Count(flat(described), finding.Message), 1)
		}
	}
	t.Log(described)
}

func TestInjectedGivesTheTrueReason(t *testing.T) {
	w := rolledOut(t)
	w.markUnready("ledger", 1)
	w.rest()
	w.apply(usualLedger + "  scheme: FedNow\n")
	w.await("pay", "Injected=Delivered")

	quota := &corev1.ResourceQuota{Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("6")}}}
	quota.Namespace, quota.Name = w.namespace, "pods"
	w.must(plane.Client.Create(w.Context(), quota))
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: quota.Spec.Hard} // Its controller does not run here.
	w.must(plane.Client.Status().Update(w.Context(), quota))
	w.apply(cutLedger)
	w.contains(message(w.await("pay", "Injected=QuotaExceeded"), "Injected"), "a ResourceQuota keeps its new pods from being created")
}
