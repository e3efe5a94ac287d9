package e2e_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"timeoutbudget.dev/timeoutbudget/test/controlplane"
)

var layers = []string{"gateway", "payments", "ledger"}

// layered is a chain of three workloads, with derived timeouts.
func layered(limit, inject string) string {
	spec := []byte("budget: " + limit + "\nmode: Enforce\nchain:")
	for _, name := range layers {
		spec = fmt.Appendf(spec, "\n- {name: %s, inject: %s, workloads: [{name: %[1]s}]}", name, inject)
	}
	return budget("pay", string(spec))
}

// serving returns a world in which each layer has two ready pods, and no settings yet.
func serving(t *testing.T, inject string) *world {
	w := newWorld(t)
	w.startControllerManager()
	for _, name := range layers {
		manifest := deployment(name)
		if inject == "ConfigMap" {
			manifest = deployment(name, "envFrom: [{configMapRef: {name: pay-"+name+", optional: true}}]")
		}
		w.apply(strings.Replace(manifest, "spec:\n", "spec:\n  replicas: 2\n", 1))
	}
	stop := w.startKubelet(nil)
	for _, name := range layers {
		w.kubectl("rollout", "status", "deployment/"+name)
	}
	stop()
	return w
}

// guardPods fails the test if two ready pods ever meet of which the caller gives up first.
func (w *world) guardPods() {
	watcher, err := plane.Client.Watch(w.Context(), &corev1.PodList{}, client.InNamespace(w.namespace))
	w.must(err)
	done := make(chan struct{})
	w.Cleanup(func() {
		watcher.Stop()
		<-done
	})
	go func() {
		defer close(done)
		ready := map[string]*corev1.Pod{}
		for event := range watcher.ResultChan() {
			pod, isPod := event.Object.(*corev1.Pod)
			if !isPod {
				continue
			}
			if ready[pod.Name] = pod; event.Type == watch.Deleted || !controlplane.IsReady(pod) {
				delete(ready, pod.Name)
			}
			for _, caller := range ready {
				for _, callee := range ready {
					timeout, calls := millis(caller, "TB_"+strings.ToUpper(callee.Labels["app"])+"_TIMEOUT_MS")
					if deadline, bounded := millis(callee, "TB_DEADLINE_MS"); calls && (!bounded || timeout <= deadline) {
						w.Errorf("%s waits %d ms for %s, which works for %d ms", caller.Name, timeout, callee.Name, deadline)
					}
				}
			}
		}
	}()
}

func millis(pod *corev1.Pod, name string) (int, bool) {
	value, err := strconv.Atoi(variables(&pod.Spec)[name])
	return value, err == nil
}

func (w *world) layerWrites() (all []int) {
	for _, name := range layers {
		all = append(all, w.restartsOf(name))
	}
	return all
}

// generations counts the writes where the operator is killed. The audit log has no answer to a request whose client has gone.
func (w *world) generations() (all []int64) {
	for _, name := range layers {
		all = append(all, w.deployment(name).Generation)
	}
	return all
}

// rollStepByStep lets one layer's pods start at a time, and fails if any other layer is written meanwhile.
func (w *world) rollStepByStep(manifest string, order []string, between func()) {
	w.Helper()
	want := w.generations()
	w.apply(manifest)
	for _, name := range order {
		want[slices.Index(layers, name)]++
		w.eventually(func() string {
			if got := w.generations(); !slices.Equal(got, want) {
				return fmt.Sprintf("at the turn of %s, the writes to %v are %v, want %v", name, layers, got, want)
			}
			return ""
		})
		between()
		w.rest()
		equal(w, "writes while "+name+" rolls", w.generations(), want)
		if stored := w.await("pay", "Ready=True", "Injected=False"); name != order[len(order)-1] {
			w.contains(message(stored, "Injected"), "waits for Deployment "+w.namespace+"/"+name, "has had the values since")
		}
		stop := w.startKubelet(func(pod *corev1.Pod) bool { return pod.Labels["app"] == name })
		w.kubectl("rollout", "status", "deployment/"+name)
		stop()
		between()
	}
	w.await("pay", "Injected=True")
	equal(w, "writes", w.generations(), want)
}

func TestChangesRollInASafeOrder(t *testing.T) {
	insideOut := []string{"ledger", "payments", "gateway"}
	for _, test := range []struct {
		name, inject string
		crash        bool
	}{{"undisturbed", "Env", false}, {"killed between steps", "Env", true}, {"by ConfigMap", "ConfigMap", true}} {
		t.Run(test.name, func(t *testing.T) {
			w := serving(t, test.inject)
			w.guardPods()
			w.startOperator()
			between := func() {
				if test.crash {
					w.crashOperator()
				}
			}
			w.rollStepByStep(layered("20s", test.inject), insideOut, between)
			w.rollStepByStep(layered("7s", test.inject), insideOut, between)
			w.rollStepByStep(layered("20s", test.inject), layers, between)
		})
	}
}

func TestPausedNowAndWhatInjectedWaitsFor(t *testing.T) {
	w := serving(t, "Env")
	w.startOperator()
	w.apply(strings.Replace(layered("20s", "Env"), "{name: pay}", "{name: pay, annotations: {timeoutbudget.dev/rollout: Paused}}", 1))
	w.await("pay", "Ready=True", "Injected=Paused")
	equal(w, "writes while paused", w.layerWrites(), []int{0, 0, 0})

	w.kubectl("rollout", "pause", "deployment/ledger")
	w.kubectl("annotate", "tb", "pay", "timeoutbudget.dev/rollout-")
	w.await("pay", "Injected=WorkloadPaused")
	w.kubectl("rollout", "resume", "deployment/ledger")
	w.eventually(func() string {
		for _, pod := range w.pods(w.Context()) {
			if !controlplane.IsReady(&pod) {
				pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}}}
				w.must(plane.Client.Status().Update(w.Context(), &pod))
				return ""
			}
		}
		return "there is no new pod"
	})
	w.await("pay", "Injected=CrashLooping")
	equal(w, "writes while the callee is stuck", w.layerWrites(), []int{0, 0, 1})

	w.kubectl("annotate", "tb", "pay", "timeoutbudget.dev/rollout=Now")
	w.awaitEnv("gateway", "TB_DEADLINE_MS=14250")
	w.awaitEnv("payments", "TB_DEADLINE_MS=9500")
}

func TestOnlySoManyWorkloadsRollAtOnce(t *testing.T) {
	w := serving(t, "Env")
	w.startOperator("--max-rollouts=2")
	w.apply(deployment("idle"), budget("pay", "budget: 20s\nmode: Enforce\nchain: [{name: a, workloads: [{name: gateway}, {name: payments}, {name: ledger}, {name: idle}]}]"))
	w.await("pay", "Injected=RolloutLimit")
	w.writesNothing(func() {
		w.operator.Kill()
		w.stopOperator()
		w.startOperator("--max-rollouts=2")
	})
	equal(w, "writes", append(w.layerWrites(), w.restartsOf("idle")), []int{1, 1, 0, 1})
	w.startKubelet(nil)
	w.await("pay", "Injected=True")

	// A later rollout of the application's own is no news to the budget.
	w.writesNothing(func() {
		w.kubectl("set", "image", "deployment/gateway", "app=app:v2")
		w.kubectl("rollout", "status", "deployment/gateway")
	})
	w.await("pay", "Injected=True")
}
