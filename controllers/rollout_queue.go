package controllers

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// queuePoll is how soon to ask again for a place. A watch would wake all who wait at each new pod.
	queuePoll = 3 * time.Second
	// queueSpacing is how often any of a long queue asks, so that its cost does not grow with its length.
	queueSpacing = 100 * time.Millisecond
)

// rolloutQueue paces the budgets that wait for a place among the rollouts.
type rolloutQueue struct {
	mutex  sync.Mutex
	queued map[types.NamespacedName]struct{}
}

func newRolloutQueue() *rolloutQueue {
	return &rolloutQueue{queued: map[types.NamespacedName]struct{}{}}
}

// join notes that a budget waits for a place, and returns when it should ask again.
func (q *rolloutQueue) join(budget types.NamespacedName) time.Duration {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.queued[budget] = struct{}{}
	return wait.Jitter(max(queuePoll, time.Duration(len(q.queued))*queueSpacing)/2, 2)
}

func (q *rolloutQueue) leave(budget types.NamespacedName) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	delete(q.queued, budget)
}
