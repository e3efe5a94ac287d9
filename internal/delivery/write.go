package delivery

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/ownership"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

// writeAll makes the plan's writes, but for those that rely on one that was not made.
func (r *run) writeAll(ctx context.Context, writer *writer, facts *Facts) {
	unwritten := map[objects.Ref]bool{}
	for _, write := range r.Plan.Writes {
		if r.Superseded {
			return
		}
		isSafe := !slices.ContainsFunc(write.ReliesOn, func(ref objects.Ref) bool { return unwritten[ref] })
		if isSafe && r.admit(ctx, writer, write, facts.Now) {
			written := r.write(ctx, writer, write, facts.Now)
			r.inFlight.end(writer)
			if written {
				continue
			}
		}
		for ref := range write.Affected {
			unwritten[ref] = true
		}
	}
}

// admit reports whether a write may start. Where the next pass should not try it again, it notes why.
func (r *run) admit(ctx context.Context, writer *writer, write Write, now time.Time) bool {
	for _, attempt := range write.attempts() {
		if hold, held := r.backOff.hold(r.id, attempt, now); held {
			r.held[write.Ref()] = hold
			return false
		}
	}
	if !r.confirm(ctx, write) {
		return false
	}
	admission := r.inFlight.begin(writer, write, r.MaxRollouts, func() map[objects.Ref]bool { return rollingWorkloads(r.cache.Untracked, now) })
	switch admission {
	case beingWritten:
		r.held[write.Ref()] = holdf(Retrying, "%s waits for a write of another budget", write.Ref()).passing().retryAfter(time.Second)
	case noPlace:
		r.held[write.Ref()] = waitForPlace(write.Change, r.MaxRollouts)
	}
	return admission == admitted
}

// confirm reads the budget live before the first write. A leader that was frozen
// wakes with an old spec, and would undo its successor's work until it notices.
// Where nothing has been delivered yet, there is nothing to undo.
func (r *run) confirm(ctx context.Context, write Write) bool {
	if r.confirmed || r.budget.Status.ObservedGeneration < 1 && !write.hasRecord() {
		return true
	}
	current, err := r.Cluster.IsCurrent(ctx, r.budget)
	if err != nil {
		r.fail(holdf(Retrying, "The budget cannot be read again before its values are written: %s", Refusal(err)))
	}
	r.confirmed, r.Superseded = current, !current
	return current
}

func (c *Change) hasRecord() bool {
	return slices.ContainsFunc(c.ConfigMaps, func(w ConfigMapWrite) bool { return w.Target.Existing != nil }) ||
		slices.ContainsFunc(c.Workloads, func(w WorkloadWrite) bool { return w.Edit.Workload.Annotations.Has(v1alpha1.RecordAnnotation) })
}

// write reports whether all of a change was stored as it was sent. A mutating policy may have altered it.
func (r *run) write(ctx context.Context, writer *writer, write Write, now time.Time) bool {
	for _, configMap := range write.ConfigMaps {
		if err := r.Cluster.ApplyConfigMap(ctx, configMap.Target, configMap.Edit); err != nil {
			r.failWrite(ctx, write.Ref(), configMap.Target.Ref, "", err)
			return false
		}
		r.backOff.note(r.id, configMap.attempt(), now)
		r.noteDelivered(configMap.Target.Ref, configMap.Edit.Record, now)
	}
	whole := true
	for _, workload := range write.Workloads {
		ref := workload.Edit.Workload.Ref
		if workload.restartsReadyPods() && !write.Urgent && !writer.starting[ref] { // The next pass queues it.
			whole = false
		} else if err := r.Cluster.Apply(ctx, workload.Edit); err != nil {
			r.failWrite(ctx, ref, ref, workload.Edit.Workload.ResourceVersion, err)
			whole = false
		} else if workload.Edit.Restarts() {
			r.backOff.note(r.id, workload.attempt(), now)
			r.noteDelivered(ref, workload.Edit.Record, now)
		}
	}
	return whole && write.isStored(r.cache.Untracked)
}

// isStored reports whether new pods now get the limits that the change was meant to give them.
func (c *Change) isStored(lookup objects.Lookup) bool {
	for _, write := range c.ConfigMaps {
		stored, _ := lookup.Get(write.Target.Ref).(*objects.ConfigMap)
		if stored == nil || !maps.Equal(maps.Collect(stored.Data.All()), write.Edit.Data) {
			return false
		}
	}
	planned := c.after(lookup)
	return !slices.ContainsFunc(c.Workloads, func(write WorkloadWrite) bool {
		return slices.ContainsFunc(write.Targets, func(t *settings.Target) bool { return !t.Starting(lookup).Equal(t.Starting(planned)) })
	})
}

func (r *run) noteDelivered(ref objects.Ref, record *ownership.Record, now time.Time) {
	for _, delivery := range record.Deliveries {
		if delivery.Budget == r.id && delivery.At.Equal(now) {
			r.Delivered = append(r.Delivered, describeChange(ref, delivery))
		}
	}
}

// failWrite holds a change, unless the write only lost a race. version is the one that a workload's patch
// was made for: on another, its positions may not exist, which the API server reports as invalid.
func (r *run) failWrite(ctx context.Context, change, written objects.Ref, version string, err error) {
	if _, readErr := r.Cluster.Refresh(ctx, written); readErr == nil {
		current := r.cache.Untracked.Get(written)
		hasChanged := version != "" && (current == nil || current.Metadata().ResourceVersion != version)
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) && hasChanged {
			return
		}
	}
	hold := holdf(WriteFailed, "%s was left as it was, and is tried again: %s", written, Refusal(err))
	r.held[change] = hold
	r.fail(hold)
}

// isPassing reports whether a read may well succeed when it is tried again, so that no status should tell of it.
func isPassing(err error) bool {
	return !apierrors.IsForbidden(err) && !errors.Is(err, context.DeadlineExceeded)
}
