// Package controllers is the operator: it evaluates each budget when anything
// that it depends on changes, delivers its settings, and writes its status.
package controllers

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/cluster"
	"timeoutbudget.dev/timeoutbudget/internal/delivery"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

// unreadPoll is how soon to ask again for a ConfigMap that could not be fetched.
const unreadPoll = 10 * time.Second

type reconciler struct {
	budgets    client.Client
	mirror     *cluster.Mirror
	watches    *watches
	deliverer  *delivery.Deliverer
	clock      clock.PassiveClock
	namespaces *namespaceLimit
	queue      *rolloutQueue
	metrics    *metrics
	// replaced holds, for each budget, the resource version that the last status write replaced.
	replaced sync.Map
}

func newReconciler(options Options, budgets client.Client, mirror *cluster.Mirror) *reconciler {
	r := &reconciler{
		budgets: budgets,
		mirror:  mirror,
		watches: newWatches(),
		clock:   clock.RealClock{},
		queue:   newRolloutQueue(),
		metrics: &metrics{samples: map[types.NamespacedName][]sample{}},
	}
	r.namespaces = newNamespaceLimit(r.watches.wakeBudget)
	r.deliverer = &delivery.Deliverer{
		Cluster:     mirror,
		Clock:       r.clock,
		Options:     evaluate.Options{Proxies: options.Proxies},
		ReadOnly:    options.ReadOnly,
		MaxRollouts: options.MaxRollouts,
	}
	return r
}

// Reconcile evaluates one budget, delivers what may be delivered now, and reports.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if !r.mirror.AwaitSettled(ctx) {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	if !r.namespaces.enter(request.NamespacedName) {
		return reconcile.Result{}, nil
	}
	defer r.namespaces.leave(request.Namespace)
	budget := &v1alpha1.TimeoutBudget{}
	if err := r.budgets.Get(ctx, request.NamespacedName, budget); err != nil {
		if apierrors.IsNotFound(err) {
			r.forget(request.NamespacedName)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if replaced, _ := r.replaced.Load(request.NamespacedName); replaced == budget.ResourceVersion {
		return reconcile.Result{}, nil // The cache is behind our own write, whose event is on its way.
	}

	view := r.watches.track(request.NamespacedName, r.mirror)
	defer view.commit()
	outcome := r.deliverer.Deliver(ctx, budget, r.cache(ctx, view))
	r.announceWrites(ctx, budget, outcome.Delivered)
	status := newStatus(outcome.Result, outcome.Plan.Holds)
	if outcome.Superseded || outcome.Interrupted && !isNews(&status, &budget.Status) {
		return reconcile.Result{}, outcome.Err
	}
	r.metrics.record(outcome.Result, &status, outcome.Plan.Waiting)
	if err := errors.Join(outcome.Err, r.writeStatus(ctx, budget, status)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: r.nextVisit(&outcome, view)}, nil
}

func (r *reconciler) cache(ctx context.Context, view *view) delivery.Cache {
	access := r.mirror.AccessChanges()
	return delivery.Cache{
		Tracked:   view,
		Untracked: r.mirror,
		Reliable:  func() bool { return r.mirror.AccessChanges() == access },
		Budget: func(id string) *v1alpha1.TimeoutBudget {
			namespace, name := settings.SplitBudgetID(id)
			budget := &v1alpha1.TimeoutBudget{}
			if r.budgets.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, budget) != nil {
				return nil
			}
			return budget
		},
	}
}

// isNews reports whether a status must be written although it was made from a part of the facts.
func isNews(status, before *v1alpha1.Status) bool {
	return status.ObservedGeneration != before.ObservedGeneration || status.Errors > before.Errors
}

// nextVisit returns how soon to look again for what no event will tell of, or 0.
func (r *reconciler) nextVisit(outcome *delivery.Outcome, view *view) time.Duration {
	var delays []time.Duration
	isQueued := false
	for _, hold := range outcome.Plan.Holds {
		isQueued = isQueued || hold.Reason == delivery.RolloutLimit
		if hold.RetryAfter > 0 {
			delays = append(delays, hold.RetryAfter)
		}
	}
	if budget := client.ObjectKeyFromObject(outcome.Result.Budget); isQueued {
		delays = append(delays, r.queue.join(budget))
	} else {
		r.queue.leave(budget)
	}
	if view.incomplete {
		delays = append(delays, unreadPoll)
	}
	if expiry := outcome.Result.NextExpiry(); !expiry.IsZero() {
		delays = append(delays, max(expiry.Sub(r.clock.Now()), time.Millisecond))
	}
	if len(delays) == 0 {
		return 0
	}
	return slices.Min(delays)
}

// forget drops what is kept about a deleted budget. Its values stay on the workloads.
func (r *reconciler) forget(budget types.NamespacedName) {
	r.watches.forget(budget)
	r.metrics.forget(budget)
	r.queue.leave(budget)
	r.replaced.Delete(budget)
}
