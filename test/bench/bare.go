package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
)

// replay is what the operator wrote, ready to be written again with no reading or thinking.
type replay struct {
	workloads appsv1.DeploymentList
	budgets   v1alpha1.TimeoutBudgetList
	events    eventsv1.EventList
}

func capture(ctx context.Context, api client.Client) (*replay, error) {
	r := &replay{}
	err := errors.Join(api.List(ctx, &r.workloads), api.List(ctx, &r.budgets), api.List(ctx, &r.events))
	r.events.Items = slices.DeleteFunc(r.events.Items, func(event eventsv1.Event) bool { return event.ReportingController != v1alpha1.FieldManager })
	return r, err
}

// run returns how long a bare client takes for the same writes, on a new control plane.
func (r *replay) run(ctx context.Context, repo repository) (_ time.Duration, err error) {
	plane, err := populate(ctx, repo)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, plane.Stop()) }()
	writes, err := r.prepare(ctx, client.WithFieldOwner(plane.Client, v1alpha1.FieldManager))
	if err != nil {
		return 0, err
	}
	// The operator's run is watched in the same way.
	watcher, err := watchFromNow(ctx, plane.Client, budgetKind)
	if err != nil {
		return 0, err
	}
	defer watcher.Stop()
	before, err := serverCPU(plane)
	if err != nil {
		return 0, err
	}
	watched, started := make(chan error, 1), time.Now()
	go func() { watched <- awaitObjects(watcher, repo.budgets) }()
	if err := inParallel(len(writes), func(i int) error { return writes[i]() }); err != nil {
		return 0, err
	}
	took := time.Since(started)
	after, err := serverCPU(plane)
	fmt.Printf("A bare client makes the same %d writes in %.1f s; processor time %.1f s in the API server\n", len(writes), took.Seconds(), after-before)
	return took, errors.Join(err, <-watched)
}

func (r *replay) prepare(ctx context.Context, api client.Client) (writes []func() error, err error) {
	var fresh v1alpha1.TimeoutBudgetList
	var workloads appsv1.DeploymentList
	if err := errors.Join(api.List(ctx, &fresh), api.List(ctx, &workloads)); err != nil {
		return nil, err
	}
	for i := range workloads.Items { // Each list is in the order of its names.
		workload := &workloads.Items[i]
		patch, err := patchBetween(workload, &r.workloads.Items[i])
		if err != nil {
			return nil, err
		}
		writes = append(writes, func() error { return api.Patch(ctx, workload, client.RawPatch(types.JSONPatchType, patch)) })
	}
	for i := range fresh.Items {
		budget := &fresh.Items[i]
		budget.Status, budget.ManagedFields = r.budgets.Items[i].Status, nil
		writes = append(writes, func() error { return api.Status().Update(ctx, budget) })
	}
	for i := range r.events.Items {
		event := &r.events.Items[i]
		event.ObjectMeta = metav1.ObjectMeta{Namespace: event.Namespace, Name: event.Name}
		writes = append(writes, func() error { return api.Create(ctx, event) })
	}
	return writes, nil
}

// patchBetween returns a JSON patch like the operator's: it holds the version that
// was read, adds each variable by its index, and sets the record.
func patchBetween(fresh, delivered *appsv1.Deployment) ([]byte, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	patch := []operation{
		{"add", "/metadata/resourceVersion", fresh.ResourceVersion},
		{"add", "/metadata/annotations", delivered.Annotations}, // The generated workloads have no others.
	}
	for i, variable := range delivered.Spec.Template.Spec.Containers[0].Env {
		if strings.HasPrefix(variable.Name, "TB_") {
			patch = append(patch, operation{"add", fmt.Sprint("/spec/template/spec/containers/0/env/", i), variable})
		}
	}
	return json.Marshal(patch)
}
