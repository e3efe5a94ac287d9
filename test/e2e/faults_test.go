package e2e_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/spectest"
	"timeoutbudget.dev/timeoutbudget/test/controlplane"
)

const fleetSize = 8

// fleet is several budgets, each with two workloads and a route that makes it non-compliant.
type fleet struct {
	*world
	count func() int
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{world: newWorld(t)}
	manifests := f.meshed()[:1]
	for i := range fleetSize {
		callee := fmt.Sprintf("callee-%d", i)
		manifests = append(manifests, deployment(fmt.Sprintf("caller-%d", i)), deployment(callee), service(callee), virtualService(callee, "timeout: 100ms"))
	}
	f.apply(manifests...)
	f.guardAgainstGreen()
	return f
}

func (f *fleet) setBudgets(limit string) {
	var manifests []string
	for i := range fleetSize {
		manifests = append(manifests, budget(fmt.Sprintf("chain-%d", i),
			fmt.Sprintf("budget: %s\nmode: Enforce\nchain: [{name: caller-%d, workloads: [{}]}, {name: callee-%[2]d, workloads: [{}]}]", limit, i)))
	}
	f.apply(manifests...)
}

// guardAgainstGreen fails the test if any budget ever seems to have no fault.
func (f *fleet) guardAgainstGreen() {
	var done sync.WaitGroup
	f.Cleanup(done.Wait)
	done.Go(func() {
		for ctx := f.Context(); ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			watcher, err := plane.Client.Watch(ctx, &v1alpha1.TimeoutBudgetList{}, client.InNamespace(f.namespace))
			if err != nil {
				continue
			}
			for event := range watcher.ResultChan() {
				if budget, ok := event.Object.(*v1alpha1.TimeoutBudget); ok && holds(&budget.Status, faultless) {
					f.Errorf("%s turned green", budget.Name)
				}
			}
		}
	})
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)

// state waits for rest, and describes all that should not depend on what happened on the way.
func (f *fleet) state() (lines []string) {
	f.Helper()
	for i := range fleetSize {
		f.await(fmt.Sprintf("chain-%d", i), "Compliant=False", "!NotObserved", "Injected=RollingOut")
	}
	f.rest()
	for i := range fleetSize {
		status := f.await(fmt.Sprintf("chain-%d", i)).Status
		lines = slices.Concat(lines, status.Report, slices.Sorted(slices.Values(strings.Split(timestamp.ReplaceAllString(strings.Join(status.Changes, "\n"), ""), "\n"))))
		for _, condition := range status.Conditions {
			lines = append(lines, fmt.Sprint(condition.Type, condition.Status, condition.Reason, condition.Message))
		}
		for _, name := range []string{fmt.Sprintf("caller-%d", i), fmt.Sprintf("callee-%d", i)} {
			workload := f.deployment(name)
			lines = append(lines, fmt.Sprint(name, workload.Spec.Template.Spec.Containers[0].Env, workload.Annotations[v1alpha1.RecordAnnotation], "generation ", workload.Generation))
		}
	}
	for i := range lines {
		lines[i] = timestamp.ReplaceAllString(strings.ReplaceAll(lines[i], f.namespace, "NAMESPACE"), "TIME")
	}
	return lines
}

// faults each disturb the two changes that a fleet goes through. change applies one and waits for rest.
var faults = map[string]func(f *fleet, change func(limit string)){
	"kill -9 at random points": func(f *fleet, change func(string)) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, limit := range []string{"20s", "7s"} {
			f.stopOperator()
			f.setBudgets(limit)
			f.startOperator()
			for total, enough := len(f.writes()), len(f.writes())+2*fleetSize; total < enough; total = len(f.writes()) {
				// Each operator dies a random few writes into its work.
				target, started := min(total+1+random.IntN(4), enough), time.Now()
				for ; len(f.writes()) < target; time.Sleep(time.Millisecond) {
					if time.Since(started) > controlplane.Patience {
						f.Fatal("the operator does not go on after a crash")
					}
				}
				f.crashOperator()
			}
			change(limit)
		}
	},
	"an API server restart": func(f *fleet, change func(string)) {
		change("20s")
		f.setBudgets("7s")
		f.must(plane.RestartAPIServer())
		f.eventually(func() string {
			if _, err := f.try("", "get", "tb,virtualservices"); err != nil {
				return err.Error()
			}
			return ""
		})
		change("7s")
	},
	"a busy second writer": func(f *fleet, change func(string)) {
		ctx, stop := context.WithTimeout(f.Context(), controlplane.Patience)
		var done sync.WaitGroup
		for i := range 4 {
			done.Go(func() {
				for round := 0; ctx.Err() == nil; round++ {
					workload := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: fmt.Sprintf("callee-%d", i/2)}}
					patch := fmt.Appendf(nil, `{"metadata": {"labels": {"writer-%d": "%d"}}}`, i, round)
					_ = plane.Client.Patch(ctx, workload, client.RawPatch(types.MergePatchType, patch)) // It only has to get in the way.
					time.Sleep(20 * time.Millisecond)
				}
			})
		}
		change("20s")
		change("7s")
		stop()
		done.Wait()
	},
	"a permission taken away and given back": func(f *fleet, change func(string)) {
		change("20s")
		restore := f.revoke("virtualservices", "deployments")
		f.setBudgets("7s")
		f.await("chain-0", "Injected=WriteFailed")
		f.stopOperator() // Open watches outlast a permission, and a new operator has none.
		f.count = f.countReconciles()
		f.await("chain-0", unobserved, "NotObserved", "!WorkloadNotFound")
		f.expectCalm()
		restore()
		change("7s")
	},
	"a lost leader": func(f *fleet, change func(string)) {
		f.stopOperator()
		f.startOperator("--leader-elect=true")
		change("20s")
		leader, first := f.operator, f.leader()
		f.startOperator("--leader-elect=true")
		leader.Signal(syscall.SIGSTOP) // It neither renews the lease nor gives it up.
		defer leader.Kill()
		change("7s")
		if f.leader() == first {
			f.Error("the standby worked without the lease")
		}
		leader.Signal(syscall.SIGCONT)
		<-leader.Exited
		f.contains(leader.Log(), "leader election lost")
	},
}

func (w *world) leader() string {
	var lease coordinationv1.Lease
	w.must(plane.Client.Get(w.Context(), client.ObjectKey{Namespace: controlplane.OperatorNamespace, Name: "timeoutbudget"}, &lease))
	return *lease.Spec.HolderIdentity
}

// revoke takes the operator's rights on some resources away.
func (w *world) revoke(resources ...string) (restore func()) {
	var role rbacv1.ClusterRole
	w.must(plane.Client.Get(w.Context(), client.ObjectKey{Name: controlplane.OperatorClusterRole}, &role))
	before := role.DeepCopy().Rules
	for i := range role.Rules {
		role.Rules[i].Resources = slices.DeleteFunc(role.Rules[i].Resources, func(name string) bool { return slices.Contains(resources, name) })
	}
	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return len(rule.Resources) == 0 })
	w.must(plane.Client.Update(w.Context(), &role))
	restore = sync.OnceFunc(func() {
		role.Rules = before
		w.must(plane.Client.Update(context.WithoutCancel(w.Context()), &role))
	})
	w.Cleanup(restore)
	return restore
}

// expectCalm fails if the operator keeps reconciling. A hot loop would do so thousands of times.
func (f *fleet) expectCalm() {
	f.Helper()
	f.rest()
	before := f.count()
	if f.rest(); f.count()-before > 4*fleetSize {
		f.Errorf("%d reconciles with nothing to do", f.count()-before)
	}
}

func TestFaultsEndAsAnUndisturbedRunDoes(t *testing.T) {
	newWorld(t).installCRDs(controlplane.Istio)
	run := func(t *testing.T, fault func(*fleet, func(string))) (*fleet, []string) {
		f := newFleet(t)
		f.startOperator()
		fault(f, func(limit string) {
			f.setBudgets(limit)
			f.state()
		})
		state := f.state()
		f.writesNothing(func() {
			f.stopOperator()
			f.count = f.countReconciles()
		})
		f.expectCalm()
		return f, state
	}
	var want []string
	t.Run("undisturbed", func(t *testing.T) {
		_, want = run(t, func(_ *fleet, change func(string)) {
			change("20s")
			change("7s")
		})
	})
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			f, got := run(t, fault)
			equal(f.world, "the final state", got, want)
		})
	}
}

func TestALeaderThatIsToldToStopLogsNoError(t *testing.T) {
	w := newWorld(t)
	w.startOperator("--leader-elect=true")
	w.rest()
	w.stopOperator()
	equal(w, "the holder of the lease", w.leader(), "")
	if strings.Contains(w.log, `"level":"ERROR"`) {
		t.Error("an error was logged")
	}
}

func TestTheStatusOfTheLargestBudgetFits(t *testing.T) {
	w := running(t)
	largest := &v1alpha1.TimeoutBudget{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: strings.Repeat("n", 253)}, Spec: *spectest.Largest()}
	w.must(plane.Client.Create(t.Context(), largest))
	stored := w.await(largest.Name, "Ready=False")
	w.contains(strings.Join(stored.Status.Report, "\n"), "more lines are left out")
	w.contains(message(stored, "Compliant"), "are left out of the list")
	equal(w, "findings", len(stored.Status.Findings), v1alpha1.MaxFindings)
	w.writesNothing(w.crashOperator)
}
