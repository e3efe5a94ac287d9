package e2e_test

import (
	"strconv"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/test/controlplane"
)

func TestARestoreOfEtcdIsNoticed(t *testing.T) {
	own, err := controlplane.Start(controlplane.Options{})
	if err != nil {
		t.Fatal(err)
	}
	shared := plane
	plane = own // The tests run one after another.
	t.Cleanup(func() {
		plane = shared
		if err := own.Stop(); err != nil {
			t.Error(err)
		}
	})
	w := newWorld(t)
	audit := func(name, timeout string) string {
		return budget(name, "budget: 20s\nchain: [{name: "+name+", timeout: "+timeout+", workloads: [{}]}]")
	}
	// The backup has a budget with an error, and one that lacks its workload.
	w.apply(audit("edited", "30s"), deployment("edited"), audit("lacking", "5s"))
	w.startOperator() // It installs its roles, which the backup must have.
	w.stopOperator()
	backup, err := plane.BackUpEtcd()
	w.must(err)

	// An API server answers 410 to a watch from before its cache began, which would give
	// the restore away. So the operator's versions are put well ahead, and the cache begins early.
	for range 100 {
		w.advanceRevision()
	}
	w.startOperator()
	w.apply(audit("edited", "5s"), deployment("lacking"))
	w.await("edited", faultless)
	w.await("lacking", faultless)
	before := w.advanceRevision()

	// The operator sleeps until the revision has passed its own, so that no version looks wrong.
	// It first sees its connections close, since a request on a dead one would make it list by chance.
	defer w.operator.Signal(syscall.SIGCONT)
	w.must(plane.RestoreEtcd(backup, func() { w.operator.Signal(syscall.SIGSTOP) }))
	w.must(controlplane.Eventually(func() error { return plane.Client.List(t.Context(), &v1alpha1.TimeoutBudgetList{}) }))
	revision := w.advanceRevision()
	if revision >= before {
		t.Fatalf("the revision went from %d to %d, so nothing was restored", before, revision)
	}
	for revision <= before {
		revision = w.advanceRevision()
	}
	w.operator.Signal(syscall.SIGCONT)
	equal(w, "the restored generation", w.await("edited", "Ready=False").Generation, 1)
	w.await("lacking", "WorkloadNotFound")
}

// advanceRevision writes something, and returns etcd's revision.
func (w *world) advanceRevision() int {
	w.Helper()
	object := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, GenerateName: "filler-"}}
	w.must(controlplane.Eventually(func() error { return plane.Client.Create(w.Context(), object) }))
	revision, err := strconv.Atoi(object.ResourceVersion)
	w.must(err)
	return revision
}
