package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// applier is a way in which Git reaches the cluster.
type applier struct {
	// apply applies a manifest; force settles a conflict in Git's favour.
	apply func(manifest string, force bool) error
	// drifts reports whether the applier sees a difference from the manifest.
	drifts func(manifest string) bool
	// refusesTakeover is true if it needs force to take over a variable with another value.
	refusesTakeover bool
	// skipsEqual is true if it applies nothing where the values are already as Git has them.
	skipsEqual bool
}

func clientSide(w *world) applier {
	return applier{
		apply: func(manifest string, _ bool) error {
			_, err := w.try(manifest, "apply", "-f", "-")
			return err
		},
		drifts: func(manifest string) bool {
			_, err := w.try(manifest, "diff", "-f", "-")
			return err != nil
		},
	}
}

// flux applies as kustomize-controller does, taking over kubectl's fields.
func flux(w *world) applier {
	manager := ssa.NewResourceManager(plane.Client, nil, ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"})
	options := ssa.DefaultApplyOptions()
	options.Cleanup.FieldManagers = []ssa.FieldManager{
		{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationApply}, {Name: "kubectl", OperationType: metav1.ManagedFieldsOperationUpdate},
	}
	apply := func(manifest string) (ssa.Action, error) {
		object, err := ssautils.ReadObject(strings.NewReader(manifest))
		w.must(err)
		object.SetNamespace(w.namespace)
		w.must(normalize.Unstructured(object))
		change, err := manager.Apply(w.Context(), object, options)
		if err != nil {
			return "", err
		}
		return change.Action, nil
	}
	return applier{
		skipsEqual: true,
		apply: func(manifest string, _ bool) error {
			_, err := apply(manifest)
			return err
		},
		drifts: func(manifest string) bool {
			action, err := apply(manifest)
			w.must(err)
			return action != ssa.UnchangedAction
		},
	}
}

func helm(w *world) applier {
	chart := w.TempDir()
	w.must(os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	w.must(os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: app, version: 1.0.0}"), 0o600))
	apply := func(manifest string, force bool) error {
		w.must(os.WriteFile(filepath.Join(chart, "templates", "app.yaml"), []byte(manifest), 0o600))
		args := []string{"upgrade", "--install", "app", chart, "-n", w.namespace}
		if force {
			args = append(args, "--force-conflicts")
		}
		_, err := plane.Helm(args...)
		return err
	}
	return applier{apply: apply, refusesTakeover: true, drifts: func(manifest string) bool {
		before := w.deployment("api").Generation
		w.must(apply(manifest, false))
		return w.deployment("api").Generation != before
	}}
}

func TestGitIsNeverFought(t *testing.T) {
	for name, newApplier := range map[string]func(*world) applier{"Flux": flux, "client-side kubectl": clientSide, "Helm": helm} {
		t.Run(name, func(t *testing.T) {
			w := running(t)
			git := newApplier(w)
			manifest := func(image, container, variables string) string {
				return strings.NewReplacer("app:v1", image, "name: app\n", "name: "+container+"\n").Replace(deployment("api", "env: [{name: OWN, value: kept}"+variables+"]"))
			}
			sync := func(manifest string, want ...string) {
				t.Helper()
				w.must(git.apply(manifest, false))
				w.awaitEnv("api", append(want, "OWN=kept")...)
				w.writesNothing(func() {
					if git.drifts(manifest) {
						t.Errorf("drift from:\n%s", manifest)
					}
					w.must(git.apply(manifest, false))
				})
			}
			w.apply(single("api", "10s", ""))
			sync(manifest("app:v1", "app", ""), "TB_DEADLINE_MS=9500")
			sync(manifest("app:v2", "app", ""), "TB_DEADLINE_MS=9500")
			equal(w, "writes after a resync and a new image", w.restartsOf("api"), 1)
			sync(manifest("app:v2", "server", ""), "TB_DEADLINE_MS=9500")

			takeover := manifest("app:v2", "server", `, {name: TB_DEADLINE_MS, value: "9000"}`)
			if git.refusesTakeover {
				if git.apply(takeover, false) == nil {
					t.Error("docs/delivery.md says that this is refused")
				}
				w.must(git.apply(takeover, true))
			}
			sync(takeover, "TB_DEADLINE_MS=9000")
			w.await("api", "SettingOverridden")
			sync(manifest("app:v2", "server", ""), "TB_DEADLINE_MS=9500")

			// Git declares the very value that we wrote, so it is no longer ours to change.
			same := manifest("app:v2", "server", `, {name: TB_DEADLINE_MS, value: "9500"}`)
			w.must(git.apply(same, false))
			w.rest()
			w.apply(single("api", "20s", ""))
			if git.skipsEqual { // The cluster learns of it only when the next sync puts the value back.
				w.awaitEnv("api", "TB_DEADLINE_MS=19000")
				w.must(git.apply(same, false))
			}
			w.await("api", "SettingOverridden")
			sync(same, "TB_DEADLINE_MS=9500")
			sync(manifest("app:v2", "server", ""), "TB_DEADLINE_MS=19000")
		})
	}
}

func TestARestoreDoesNotFreezeDelivery(t *testing.T) {
	for name, command := range map[string][]string{"create": {"create"}, "client-side": {"apply"}, "server-side": {"apply", "--server-side"}} {
		t.Run(name, func(t *testing.T) {
			w := running(t)
			w.apply(deployment("gateway"), deployment("payments"), usualPayment)
			w.await("pay", "Ready=True")
			export := w.export("payments")
			w.kubectl("delete", "deployment", "payments")
			w.await("pay", "WorkloadNotFound")
			w.pipe(export, command...)
			w.await("pay", faultless, "!SettingOverridden")
			equal(w, "writes", w.restartsOf("payments"), 1)

			// The second change is to a variable that the first leaves with the restorer.
			w.apply(payment("15s", "10s", "4s"))
			w.awaitEnv("payments", "TB_LEDGER_DB_TIMEOUT_MS=4000")
			w.apply(payment("15s", "8s", "4s"))
			w.awaitEnv("payments", "TB_DEADLINE_MS=7600")
		})
	}
}

func TestReplaceAndUndoSettle(t *testing.T) {
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		t.Run(kind, func(t *testing.T) {
			w := running(t)
			w.startControllerManager()
			w.startKubelet(nil)
			defer w.kubectl("delete", "statefulsets", "--all")
			deliver := func(timeout, deadline string) {
				t.Helper()
				w.apply(strings.Replace(single("api", timeout, ""), "[{name: api}]", "[{kind: "+kind+"}]", 1))
				w.eventually(func() string {
					if got := w.kubectl("get", kind, "api", "-o", "jsonpath={.spec.template.spec.containers[0].env[0].value}"); got != deadline {
						return "the deadline is " + got + ", want " + deadline
					}
					return ""
				})
				w.kubectl("rollout", "status", kind+"/api")
				w.await("api", "Injected=True", "!SettingOverridden")
				w.rest()
			}
			w.apply(workload(kind, "api"))
			deliver("10s", "9500")
			deliver("20s", "19000")
			w.kubectl("rollout", "undo", kind+"/api")
			deliver("20s", "19000")
			w.pipe(workload(kind, "api"), "replace")
			deliver("20s", "19000")
			deliver("40s", "38000")
			equal(w, "writes", w.restartsOf("api"), 5)
		})
	}
}

func TestAValueFromCannotTakeOverUntilTheVariableIsRemoved(t *testing.T) {
	w := running(t)
	w.apply(deployment("api"), configMap("own", `{limit: "9000"}`), single("api", "10s", ""))
	w.awaitEnv("api", "TB_DEADLINE_MS=9500")
	manifest := deployment("api", "env: [{name: TB_DEADLINE_MS, valueFrom: {configMapKeyRef: {name: own, key: limit}}}]")
	if flux(w).apply(manifest, true) == nil {
		t.Error("docs/delivery.md says that this is refused")
	}
	w.kubectl("annotate", "tb", "api", "timeoutbudget.dev/rollout=Paused")
	w.rest()
	w.kubectl("set", "env", "deployment/api", "TB_DEADLINE_MS-")
	w.must(flux(w).apply(manifest, false))
	w.kubectl("annotate", "tb", "api", "timeoutbudget.dev/rollout-")
	w.contains(w.await("api", "SettingOverridden").Status.Findings[0].Message, "own data.limit is set", "9000")
	var taken appsv1.Deployment
	w.get("api", &taken)
	equal(w, "the variables", len(taken.Spec.Template.Spec.Containers[0].Env), 1)
}

func TestAnExportThatIsCommittedBelongsToGit(t *testing.T) {
	w := running(t)
	w.apply(deployment("api"), single("api", "10s", ""))
	w.awaitEnv("api", "TB_DEADLINE_MS=9500")
	export := w.export("api")
	w.kubectl("delete", "deployment", "api")
	w.must(flux(w).apply(export, false))
	w.rest()
	w.apply(single("api", "20s", ""))
	w.await("api", "SettingOverridden")
	equal(w, "writes", w.restartsOf("api"), 1)
}

// export returns a Deployment as a backup would hold it.
func (w *world) export(name string) string {
	var export strings.Builder
	for line := range strings.Lines(w.kubectl("get", "deployment", name, "-o", "yaml")) {
		if !strings.HasPrefix(line, "  resourceVersion:") && !strings.HasPrefix(line, "  uid:") {
			export.WriteString(line)
		}
	}
	return export.String()
}
