package cluster

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/patch"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

// IsCurrent reads a budget live, and reports whether it is unchanged.
func (m *Mirror) IsCurrent(ctx context.Context, budget *v1alpha1.TimeoutBudget) (bool, error) {
	live := &metav1.PartialObjectMetadata{}
	live.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
	err := m.Client.Get(ctx, client.ObjectKeyFromObject(budget), live)
	return err == nil && live.ResourceVersion == budget.ResourceVersion, client.IgnoreNotFound(err)
}

// Apply patches a workload. The copy has the result at once, so that nothing is written twice.
func (m *Mirror) Apply(ctx context.Context, edit *patch.Edit) error {
	return m.patch(ctx, edit.Workload.Ref, client.RawPatch(types.JSONPatchType, edit.Patch()))
}

func (m *Mirror) patch(ctx context.Context, ref objects.Ref, body client.Patch) error {
	object := m.newObject(ref)
	if err := m.Client.Patch(ctx, object, body); err != nil {
		return err
	}
	m.Observe(ref.Kind, object)
	return nil
}

// ApplyConfigMap creates or patches a delivered ConfigMap. It has no owner, so
// that deleting the budget leaves it for the pods that reference it.
func (m *Mirror) ApplyConfigMap(ctx context.Context, target *settings.ConfigMapTarget, edit settings.ConfigMapEdit) error {
	meta := metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.RecordAnnotation: edit.Record.String()}}
	if target.Existing == nil {
		meta.Namespace, meta.Name, meta.Labels = target.Namespace, target.Name, map[string]string{v1alpha1.ManagedLabel: "true"}
		created := &corev1.ConfigMap{ObjectMeta: meta, Data: edit.Data}
		if err := m.Client.Create(ctx, created); err != nil {
			return err
		}
		m.Observe(target.Kind, created)
		return nil
	}
	meta.ResourceVersion = target.Existing.ResourceVersion
	data := map[string]*string{}
	for key := range target.Existing.Data.All() {
		data[key] = nil
	}
	for key, value := range edit.Data {
		data[key] = &value
	}
	body, err := json.Marshal(struct {
		Metadata metav1.ObjectMeta  `json:"metadata"`
		Data     map[string]*string `json:"data"`
	}{meta, data})
	if err != nil {
		return err
	}
	return m.patch(ctx, target.Ref, client.RawPatch(types.MergePatchType, body))
}
