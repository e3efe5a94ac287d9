// Package controllers is the operator: it evaluates each budget when anything
// that it depends on changes, delivers its settings, and writes its status.
package controllers

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/cluster"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
)

const (
	// unreadPoll is how soon to ask again for a ConfigMap that could not be fetched.
	unreadPoll = 10 * time.Second
	// maxPasses bounds how often one reconcile starts over because a workload had changed.
	maxPasses = 4
)

type reconciler struct {
	Options
	budgets  budgetCache
	mirror   *cluster.Mirror
	watches  *watches
	restarts *restarts
	turns    *turns
	metrics  *metrics
}

// Reconcile evaluates one budget, delivers what may be delivered now, and reports.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if !r.mirror.WaitForSync(ctx) {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	budget := r.budgets.get(request.NamespacedName)
	if budget == nil {
		r.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}

	view := r.watches.track(request.NamespacedName)
	defer view.commit()
	result, outcome := r.converge(ctx, budget, view)
	if outcome.superseded {
		return reconcile.Result{}, outcome.err
	}
	status := r.status(ctx, result, outcome)
	r.metrics.record(result, &status, outcome)
	if err := errors.Join(outcome.err, r.writeStatus(ctx, budget, status)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: r.nextVisit(result, outcome, view)}, nil
}

// nextVisit returns how soon to look again for what no event will tell of, or 0.
func (r *reconciler) nextVisit(result *evaluate.Result, outcome *outcome, view *trackingLookup) time.Duration {
	if budget := client.ObjectKeyFromObject(result.Budget); outcome.queued {
		outcome.revisit(r.turns.join(budget))
	} else {
		r.turns.leave(budget)
	}
	if view.incomplete {
		outcome.revisit(unreadPoll)
	}
	if expiry := result.NextExpiry(); !expiry.IsZero() {
		outcome.revisit(time.Until(expiry))
	}
	return outcome.revisitAfter
}

// converge evaluates and delivers until a pass changes nothing, so that the
// status describes the workloads as they now are.
func (r *reconciler) converge(ctx context.Context, budget *v1alpha1.TimeoutBudget, view *trackingLookup) (*evaluate.Result, *outcome) {
	var last *outcome
	for pass := 1; ; pass++ {
		now, lookup := time.Now().UTC().Truncate(time.Millisecond), r.mirror.Lookup(ctx)
		view.Lookup = lookup
		result := evaluate.Budget(budget, view, evaluate.Options{Proxies: r.Proxies, Now: now})
		if err := lookup.Err(); err != nil {
			return result, &outcome{superseded: true, err: err}
		}
		if last != nil && last.err != nil { // What failed waits for the back-off.
			return result, last
		}
		last = r.deliver(ctx, result, now)
		if !last.wrote && !last.behind || last.superseded {
			return result, last
		}
		if pass == maxPasses {
			last.block(reasonRetrying, "Its workloads changed while they were being written, and are tried again")
			last.revisit(time.Second)
			return result, last
		}
	}
}

// forget drops what is kept about a deleted budget. Its values stay on the workloads.
func (r *reconciler) forget(budget types.NamespacedName) {
	r.watches.forget(budget)
	r.metrics.forget(budget)
	r.turns.leave(budget)
}
