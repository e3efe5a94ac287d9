package controllers

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// watches knows which questions each budget's last evaluation asked, so that a
// change wakes exactly the budgets that it can affect, whatever its kind.
type watches struct {
	seed maphash.Seed

	mutex sync.Mutex
	// queue is nil until this replica leads.
	queue   workqueue.TypedRateLimitingInterface[reconcile.Request]
	budgets map[types.NamespacedName]*watcher
	askers  map[question][]*watcher
}

// question is the hash of an objects.Key. A collision costs one evaluation.
type question uint64

type watcher struct {
	budget types.NamespacedName
	// asked is sorted.
	asked []question
}

func newWatches() *watches {
	return &watches{seed: maphash.MakeSeed(), budgets: map[types.NamespacedName]*watcher{}, askers: map[question][]*watcher{}}
}

// Start implements source.Source.
func (w *watches) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.queue = queue
	return nil
}

func (*watches) String() string { return "workloads, Services, ConfigMaps and routes" }

func (w *watches) question(key objects.Key) question {
	return question(maphash.Comparable(w.seed, key))
}

func (w *watches) wake(keys []objects.Key) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, key := range keys {
		for _, watcher := range w.askers[w.question(key)] {
			w.queue.Add(reconcile.Request{NamespacedName: watcher.budget})
		}
	}
}

func (w *watches) wakeBudget(budget types.NamespacedName) {
	w.queue.Add(reconcile.Request{NamespacedName: budget})
}

func (w *watches) wakeAll() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for budget := range w.budgets {
		w.queue.Add(reconcile.Request{NamespacedName: budget})
	}
}

func (w *watches) forget(budget types.NamespacedName) {
	w.track(budget, nil).commit()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	delete(w.budgets, budget)
}

// view is a look-up that notes the questions of one reconcile.
type view struct {
	objects.Lookup
	watches *watches
	watcher *watcher
	asked   map[question]struct{}
	// incomplete is true if a ConfigMap could not be fetched, which no event will mend.
	incomplete bool
}

func (w *watches) track(budget types.NamespacedName, lookup objects.Lookup) *view {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.budgets[budget] == nil {
		w.budgets[budget] = &watcher{budget: budget}
	}
	return &view{Lookup: lookup, watches: w, watcher: w.budgets[budget], asked: map[question]struct{}{}}
}

// ask subscribes before the answer is read, so that no change falls between the two.
func (v *view) ask(key objects.Key) {
	question := v.watches.question(key)
	if _, again := v.asked[question]; again {
		return
	}
	v.asked[question] = struct{}{}
	if _, subscribed := slices.BinarySearch(v.watcher.asked, question); !subscribed {
		v.watches.mutex.Lock()
		defer v.watches.mutex.Unlock()
		v.watches.askers[question] = append(v.watches.askers[question], v.watcher)
	}
}

func (v *view) Get(ref objects.Ref) objects.Object {
	v.ask(ref.Key())
	object := v.Lookup.Get(ref)
	v.note(object)
	return object
}

func (v *view) Find(kind objects.Kind, key string) []objects.Object {
	v.ask(objects.Key{Kind: kind, Text: key})
	found := v.Lookup.Find(kind, key)
	for _, object := range found {
		v.note(object)
	}
	return found
}

func (v *view) note(object objects.Object) {
	if configMap, ok := object.(*objects.ConfigMap); ok && configMap.Problem != "" {
		v.incomplete = true
	}
}

// commit ends the subscriptions that this reconcile did not renew.
func (v *view) commit() {
	w := v.watches
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, question := range v.watcher.asked {
		if _, renewed := v.asked[question]; renewed {
			continue
		}
		if w.askers[question] = slices.DeleteFunc(w.askers[question], func(other *watcher) bool { return other == v.watcher }); len(w.askers[question]) == 0 {
			delete(w.askers, question)
		}
	}
	v.watcher.asked = slices.Grow(v.watcher.asked[:0], len(v.asked))
	for question := range v.asked {
		v.watcher.asked = append(v.watcher.asked, question)
	}
	slices.Sort(v.watcher.asked)
}
