package patch

import (
	"testing"
	"time"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/clients"
	"timeoutbudget.dev/timeoutbudget/internal/manifest"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/ownership"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

// Users' workloads hold these two formats, so every release must read them whole,
// and must find nothing to write. Add a new version beside them; never edit them.
const (
	recordV1 = `{"version":1,"deliveries":[{"budget":"shop/pay","container":"app","values":{"TB_DEADLINE_MS":"9500"},` +
		`"earlier":{"TB_DEADLINE_MS":["847a599d5135"]},"at":"2027-01-02T09:00:00.123Z","was":{"TB_DEADLINE_MS":"19000"}}],"restoredBy":["kubectl@2027-01-01T00:00:00Z"]}`
	checksumsV1 = `{"pay-api":{"checksum":"dcf8c7518f5e","numbers":{"TB_DEADLINE_MS":"9500"}}}`
)

// inspect returns the target of a budget that gives a workload TB_DEADLINE_MS=9500.
func inspect(record, checksums string, inject v1alpha1.Inject, env ...objects.EnvVar) *settings.Target {
	budget := &v1alpha1.TimeoutBudget{Spec: v1alpha1.Spec{Budget: "20s", Chain: []v1alpha1.Entry{{Name: "api", Timeout: "10s"}}}}
	budget.Namespace, budget.Name = "shop", "pay"
	graph, _ := chain.New(&budget.Spec)
	workload := &objects.Workload{
		Meta: objects.Meta{Ref: objects.Ref{Kind: objects.KindDeployment, Namespace: "shop", Name: "api"}, Annotations: objects.NewPairs(map[string]string{v1alpha1.RecordAnnotation: record})},
		Pod:  objects.Pod{Annotations: objects.NewPairs(map[string]string{v1alpha1.ChecksumAnnotation: checksums}), Containers: []objects.Container{{Name: "app", Env: env, EnvFrom: []objects.EnvSource{{ConfigMap: "pay-api"}}}}},
	}
	site := settings.Site{Lookup: &manifest.Input{Store: objects.NewStore()}, Budget: budget, Service: graph.First(), Variables: clients.NewPlan(graph).Variables[0]}
	var configMap *settings.ConfigMapTarget
	if inject == v1alpha1.InjectConfigMap {
		configMap = site.InspectConfigMap("shop", nil)
	}
	return site.Inspect(settings.WorkloadContainer{Workload: workload, Container: &workload.Pod.Containers[0]}, inject, configMap)
}

func TestStoredFormatsOpenWholeAndRestartNothing(t *testing.T) {
	target := inspect(recordV1, "", v1alpha1.InjectEnv, objects.EnvVar{Name: "TB_DEADLINE_MS", Value: "9500"})
	if got := ownership.ReadRecord(&target.Workload.Meta).String(); got != recordV1 {
		t.Errorf("the record reads back as %s", got)
	}
	for name, target := range map[string]*settings.Target{"record": target, "checksums": inspect("", checksumsV1, v1alpha1.InjectConfigMap)} {
		if edit := NewEdit([]*settings.Target{target}, time.Now()); edit != nil {
			t.Errorf("%s: an upgrade would write %+v", name, edit)
		}
	}
}

func TestWhoseAVariableIs(t *testing.T) {
	git, restore := []objects.Applier{"flux@2027-01-01T00:00:00Z"}, []objects.Applier{"kubectl@2027-01-01T00:00:00Z"}
	for name, test := range map[string]struct {
		variable objects.EnvVar
		want     settings.State
	}{
		"the recorded value is ours":              {objects.EnvVar{Value: "9500", Manager: "velero"}, settings.Current},
		"another value is theirs":                 {objects.EnvVar{Value: "9000"}, settings.Foreign},
		"no value is filled again":                {objects.EnvVar{}, settings.Pending},
		"what Git declares is Git's":              {objects.EnvVar{Value: "9500", Appliers: git}, settings.Foreign},
		"a restore declares nothing":              {objects.EnvVar{Value: "9500", Appliers: restore}, settings.Current},
		"an undo brings back an old value":        {objects.EnvVar{Value: "19000", Manager: "kubectl"}, settings.Pending},
		"an old value set on purpose stays":       {objects.EnvVar{Value: "19000", Manager: "kubectl-set"}, settings.Foreign},
		"a value from elsewhere is never touched": {objects.EnvVar{From: &objects.ValueSource{Secret: true}}, settings.Foreign},
	} {
		test.variable.Name = "TB_DEADLINE_MS"
		if got := inspect(recordV1, "", v1alpha1.InjectEnv, test.variable).Settings[0].State; got != test.want {
			t.Errorf("%s: the state is %d, want %d", name, got, test.want)
		}
	}
}

// FuzzAnnotations demands that whatever the annotations hold, one write settles the workload.
func FuzzAnnotations(f *testing.F) {
	f.Add(recordV1, checksumsV1, "9500")
	f.Add(`{"deliveries":[{"budget":"a/b","values":{"A":"1"},"at":"2026-01-01T00:00:00+24:00"}]}`, "", "")
	f.Add(`{"deliveries":[null]}`, `null`, "")
	f.Add(`{"deliveries":[{"budget":"a/b","container":"app","values":{"TB_DEADLINE_MS":"1"}},{"budget":"a/c","container":"app","values":{"TB_DEADLINE_MS":"2"}}]}`, `[]`, "1")
	f.Fuzz(func(t *testing.T, record, checksums, value string) {
		target := inspect(record, checksums, v1alpha1.InjectConfigMap)
		target.Running(&target.Workload.Pod, time.Time{})
		edit := NewEdit([]*settings.Target{inspect(record, checksums, v1alpha1.InjectEnv, objects.EnvVar{Name: "TB_DEADLINE_MS", Value: value})}, time.Now())
		if edit == nil {
			return
		}
		if again := NewEdit([]*settings.Target{inspect(edit.Record.String(), checksums, v1alpha1.InjectEnv, objects.EnvVar{Name: "TB_DEADLINE_MS", Value: "9500"})}, time.Now()); again != nil {
			t.Errorf("after %s it writes again: %s", edit.Record, again.Record)
		}
	})
}
