package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/test/controlplane"
)

// world is one test's namespace and operator.
type world struct {
	*testing.T
	namespace string
	operator  *controlplane.Process
	// log holds the output of the operators that have ended.
	log string
}

var namespaces atomic.Int32

func newWorld(t *testing.T) *world {
	w := newNamespace(t)
	t.Cleanup(func() {
		if w.stopOperator(); t.Failed() {
			state, _ := w.try("", "get", "tb,deployments,pods", "-o", `custom-columns=KIND:kind,NAME:metadata.name,CONDITIONS:status.conditions[*].status,MESSAGES:status.conditions[*].message`)
			t.Logf("what was left:\n%s\nthe operator's log:\n%s", state, w.log)
		}
	})
	return w
}

func newNamespace(t *testing.T) *world {
	w := &world{T: t, namespace: fmt.Sprintf("test-%04d", namespaces.Add(1))} // One length, so that reports wrap alike.
	w.must(plane.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}))
	t.Cleanup(func() { // Later operators should have nothing to do here.
		for _, kind := range []client.Object{&v1alpha1.TimeoutBudget{}, &appsv1.Deployment{}} {
			w.must(plane.Client.DeleteAllOf(context.WithoutCancel(t.Context()), kind, client.InNamespace(w.namespace)))
		}
	})
	return w
}

// running returns a world with its operator started.
func running(t *testing.T) *world {
	w := newWorld(t)
	w.startOperator()
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) startOperator(args ...string) {
	var err error
	w.operator, err = plane.StartOperator(append([]string{"--leader-elect=false"}, args...)...)
	w.must(err)
}

func (w *world) stopOperator() {
	if w.operator != nil {
		if err := w.operator.Stop(); err != nil {
			w.Error(err)
		}
		w.log, w.operator = w.log+w.operator.Log(), nil
	}
}

// crashOperator kills the operator and starts another.
func (w *world) crashOperator() {
	w.operator.Kill()
	w.stopOperator()
	w.startOperator()
}

func (w *world) try(stdin string, args ...string) (string, error) {
	return plane.Kubectl(stdin, append([]string{"-n", w.namespace}, args...)...)
}

func (w *world) kubectl(args ...string) string {
	w.Helper()
	output, err := w.try("", args...)
	w.must(err)
	return output
}

// pipe gives manifests to a kubectl command.
func (w *world) pipe(manifests string, args ...string) {
	w.Helper()
	_, err := w.try(manifests, append(args, "-f", "-")...)
	w.must(err)
}

func (w *world) apply(manifests ...string) {
	w.Helper()
	w.pipe(strings.Join(manifests, "\n---\n"), "apply")
}

func (w *world) get(name string, into client.Object) {
	w.Helper()
	w.must(plane.Client.Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: name}, into))
}

func (w *world) deployment(name string) *appsv1.Deployment {
	w.Helper()
	var deployment appsv1.Deployment
	w.get(name, &deployment)
	return &deployment
}

func variables(spec *corev1.PodSpec) map[string]string {
	env := map[string]string{}
	for _, variable := range spec.Containers[0].Env {
		env[variable.Name] = variable.Value
	}
	return env
}

func (w *world) env(deployment string) map[string]string {
	w.Helper()
	return variables(&w.deployment(deployment).Spec.Template.Spec)
}

// eventually waits until check has no complaint.
func (w *world) eventually(check func() (complaint string)) {
	w.Helper()
	w.must(controlplane.Eventually(func() error {
		if complaint := check(); complaint != "" {
			return errors.New(complaint)
		}
		return nil
	}))
}

// awaitEnv waits for variables of a Deployment, each as NAME=value. An empty value stands for unset.
func (w *world) awaitEnv(deployment string, assignments ...string) {
	w.Helper()
	w.eventually(func() string {
		env := w.env(deployment)
		for _, assignment := range assignments {
			if name, value, _ := strings.Cut(assignment, "="); env[name] != value {
				return fmt.Sprintf("%s lacks %s: %v", deployment, assignment, env)
			}
		}
		return ""
	})
}

func (w *world) contains(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// flat joins the lines of wrapped output.
func flat(text string) string { return regexp.MustCompile(`\s+`).ReplaceAllString(text, " ") }

func equal[T any](w *world, what string, got, want T) {
	w.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
