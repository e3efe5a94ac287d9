package controllers

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

// write patches a workload, after the ConfigMaps that its new pods will read.
func (d *delivery) write(ctx context.Context, unit *unit, together bool) {
	limited := d.counts(unit, together)
	if limited {
		d.turns.starting.Lock()
		defer d.turns.starting.Unlock()
	}
	if unit.Pending && d.backingOff(unit) || limited && d.tooManyRolling(unit) {
		return
	}
	for _, target := range unit.targets {
		if target.ConfigMap != nil && !d.writeConfigMap(ctx, target.ConfigMap) {
			return
		}
	}
	if !d.confirm(ctx, &unit.workload.Meta) {
		return
	}
	if err := d.mirror.Apply(ctx, unit.edit); err != nil {
		d.failWrite(ctx, unit.Ref, unit.workload, err)
		return
	}
	d.wrote = true
	if unit.Pending {
		d.restarts.note(d.restartKey(unit), unit.edit.Digest(), d.now)
		d.announce(ctx, unit.Ref, unit.edit.Record, together)
	}
}

func (d *delivery) writeConfigMap(ctx context.Context, target *settings.ConfigMapTarget) bool {
	if done, tried := d.configMaps[target.Ref]; tried {
		return done
	}
	if edit := target.Edit(d.now); edit.Needed {
		if target.Existing != nil && !d.confirm(ctx, &target.Existing.Meta) {
			return false
		}
		if err := d.mirror.ApplyConfigMap(ctx, target, edit); err != nil {
			d.configMaps[target.Ref] = false
			d.failWrite(ctx, target.Ref, nil, err)
			return false
		}
		d.wrote = true
		d.announce(ctx, target.Ref, edit.Record, false)
	}
	d.configMaps[target.Ref] = true
	return true
}

// confirm reads the budget live before the first write. A leader that was frozen
// wakes with an old spec, and would undo its successor's work until it notices.
// Where nothing has been delivered yet, there is nothing to undo.
func (d *delivery) confirm(ctx context.Context, target *objects.Meta) bool {
	if target.Annotations.Get(v1alpha1.RecordAnnotation) == "" && d.result.Budget.Status.ObservedGeneration < 1 {
		return true
	}
	if d.confirmed || d.superseded || d.err != nil {
		return d.confirmed
	}
	budget, live := d.result.Budget, &metav1.PartialObjectMetadata{}
	live.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
	if err := d.mirror.Client.Get(ctx, client.ObjectKeyFromObject(budget), live); client.IgnoreNotFound(err) != nil {
		d.fail(nil, "the budget cannot be read again before its values are written", err)
		return false
	}
	d.confirmed = live.ResourceVersion == budget.ResourceVersion
	d.superseded = !d.confirmed
	return d.confirmed
}

// failWrite starts over if the write only lost a race, and reports it otherwise.
func (d *delivery) failWrite(ctx context.Context, ref objects.Ref, workload *objects.Workload, err error) {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && (workload != nil || d.mirror.Get(ref) != nil) {
		if _, err = d.mirror.Refresh(ctx, ref); err == nil {
			d.behind = true
			return
		}
	}
	d.waiting++
	d.fail(workload, ref.String()+" was left as it was, and is tried again", err)
}

func (d *delivery) fail(workload *objects.Workload, consequence string, err error) {
	if err == nil {
		return
	}
	message := consequence + ": " + withoutValues(err.Error(), workload)
	d.err = errors.Join(d.err, errors.New(message))
	d.blocks = slices.Insert(d.blocks, 0, block{reasonWriteFailed, message})
}

// withoutValues takes a workload's variables out of a refusal, which may quote them.
func withoutValues(message string, workload *objects.Workload) string {
	if workload == nil {
		return message
	}
	const shortest = 4 // Anything shorter would match ordinary words.
	for _, container := range workload.Pod.Containers {
		for _, variable := range container.Env {
			if len(variable.Value) >= shortest && !strings.Contains(workload.String(), variable.Value) {
				message = strings.ReplaceAll(message, variable.Value, settings.Printable(variable.Value))
			}
		}
	}
	return message
}
