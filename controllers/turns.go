package controllers

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

const (
	// rolloutLease is how long a rollout holds its place, so that a stuck one does not for ever.
	rolloutLease = 10 * time.Minute
	// turnPoll is how soon to ask again for a place. A watch would wake all who wait at each new pod.
	turnPoll = 3 * time.Second
	// turnSpacing is how often any of a long queue asks, so that its cost does not grow with its length.
	turnSpacing = 100 * time.Millisecond
)

// turns bounds how many workloads are restarted at once.
type turns struct {
	// starting keeps counting the rollouts together with starting one.
	starting sync.Mutex

	mutex  sync.Mutex
	queued map[types.NamespacedName]struct{}
}

// join notes that a budget waits for a place, and returns when it should ask again.
func (t *turns) join(budget types.NamespacedName) time.Duration {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.queued[budget] = struct{}{}
	return wait.Jitter(max(turnPoll, time.Duration(len(t.queued))*turnSpacing)/2, 2)
}

func (t *turns) leave(budget types.NamespacedName) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.queued, budget)
}

// counts reports whether writing a workload takes one of the places for rollouts.
func (d *delivery) counts(unit *unit, together bool) bool {
	return unit.Pending && unit.runner.Progress.Ready > 0 && !d.urgent && !together
}

// tooManyRolling counts from the workloads' own records, so a new leader counts the same.
func (d *delivery) tooManyRolling(unit *unit) bool {
	rolling := 0
	for _, kind := range objects.WorkloadKinds {
		for _, workload := range objects.Find[*objects.Workload](d.mirror.Lookup(context.Background()), kind, objects.RollingKey) {
			age := d.now.Sub(settings.ReadRecord(&workload.Meta).LastChange())
			if workload.Ref != unit.Ref && age.Abs() < rolloutLease && workload.Progress.Held == "" {
				rolling++
			}
		}
	}
	if rolling < d.MaxRollouts {
		return false
	}
	d.waiting++
	d.block(reasonRolloutLimit, "%s waits its turn, since at most %d workloads roll at once", unit.Ref, d.MaxRollouts)
	d.queued = true
	return true
}
