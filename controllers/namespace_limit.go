package controllers

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// workersPerNamespace keeps a namespace whose admission webhook is slow from taking every worker.
const workersPerNamespace = workers / 3

// namespaceLimit bounds the reconciles that one namespace has under way. No worker waits
// for it: a budget that finds no room is set aside, and woken when another is done.
type namespaceLimit struct {
	wake func(...types.NamespacedName)

	mutex  sync.Mutex
	active map[string]int
	// waiting holds each namespace's budgets in the order in which they came, and isWaiting the same as a set.
	waiting   map[string][]types.NamespacedName
	isWaiting map[types.NamespacedName]bool
}

func newNamespaceLimit(wake func(...types.NamespacedName)) *namespaceLimit {
	return &namespaceLimit{wake: wake, active: map[string]int{}, waiting: map[string][]types.NamespacedName{}, isWaiting: map[types.NamespacedName]bool{}}
}

// enter reports whether a budget may be reconciled now. If so, leave must follow.
func (l *namespaceLimit) enter(budget types.NamespacedName) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.active[budget.Namespace] < workersPerNamespace {
		l.active[budget.Namespace]++
		return true
	}
	if !l.isWaiting[budget] {
		l.isWaiting[budget] = true
		l.waiting[budget.Namespace] = append(l.waiting[budget.Namespace], budget)
	}
	return false
}

func (l *namespaceLimit) leave(namespace string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.active[namespace]--; l.active[namespace] == 0 {
		delete(l.active, namespace)
	}
	waiting := l.waiting[namespace]
	if len(waiting) == 0 {
		delete(l.waiting, namespace)
		return
	}
	l.waiting[namespace] = waiting[1:]
	delete(l.isWaiting, waiting[0])
	l.wake(waiting[0])
}
