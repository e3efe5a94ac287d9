package delivery

import (
	"maps"
	"slices"
	"sync"
	"time"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/ownership"
)

// rolloutLease is how long a rollout holds its place, so that a stuck one does not for ever.
const rolloutLease = 10 * time.Minute

// rollingWorkloads counts from the workloads' own records, so a new leader counts the same.
func rollingWorkloads(lookup objects.Lookup, now time.Time) map[objects.Ref]bool {
	rolling := map[objects.Ref]bool{}
	for _, kind := range objects.WorkloadKinds {
		for _, workload := range objects.Find[*objects.Workload](lookup, kind, objects.RollingKey) {
			age := now.Sub(ownership.ReadRecord(&workload.Meta).LastChange())
			if age.Abs() < rolloutLease && workload.Progress.Held == "" {
				rolling[workload.Ref] = true
			}
		}
	}
	return rolling
}

// inFlight knows what the budgets that are being delivered side by side are writing. Two of them
// could otherwise each tighten one end of a call, relying on the other end as it was, or take
// the same place for a rollout. Nobody ever waits here: the mutex guards memory only.
type inFlight struct {
	mutex   sync.Mutex
	writers map[*writer]struct{}
}

// writer is one budget's pass, from before it reads until after its last write.
type writer struct {
	// outdated holds the workloads that others have written since it began.
	outdated map[objects.Ref]bool
	// current is nil between writes.
	current *Change
	// starting holds the workloads for which it has taken a place.
	starting map[objects.Ref]bool
}

func (f *inFlight) join() *writer {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.writers == nil {
		f.writers = map[*writer]struct{}{}
	}
	w := &writer{outdated: map[objects.Ref]bool{}}
	f.writers[w] = struct{}{}
	return w
}

func (f *inFlight) leave(w *writer) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	delete(f.writers, w)
}

// admission is what came of asking to write.
type admission uint8

const (
	admitted admission = iota
	// planOutdated means that another budget has written what the plan relies on.
	planOutdated
	// beingWritten means that another is doing so now.
	beingWritten
	noPlace
)

// begin admits a write, and takes as many of the places that it needs as there are. rolling must not make a request.
func (f *inFlight) begin(w *writer, write Write, places int, rolling func() map[objects.Ref]bool) admission {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	concerned := slices.AppendSeq(slices.Clone(write.ReliesOn), maps.Keys(write.Affected))
	if slices.ContainsFunc(concerned, func(ref objects.Ref) bool { return w.outdated[ref] }) {
		return planOutdated
	}
	for other := range f.writers {
		if other.current != nil && slices.ContainsFunc(concerned, func(ref objects.Ref) bool { return other.current.Affected[ref] != nil }) {
			return beingWritten
		}
	}
	if !write.Urgent && slices.ContainsFunc(write.Workloads, WorkloadWrite.restartsReadyPods) {
		if w.starting = f.takePlaces(write, places, rolling()); len(w.starting) == 0 {
			return noPlace
		}
	}
	w.current = write.Change
	return admitted
}

// takePlaces gives the unanswered writes of one namespace at most half of the places, in case its admission is slow.
func (f *inFlight) takePlaces(write Write, places int, rolling map[objects.Ref]bool) map[objects.Ref]bool {
	unanswered := map[string]int{}
	for other := range f.writers {
		for ref := range other.starting {
			rolling[ref] = true
			unanswered[ref.Namespace]++
		}
	}
	taken := map[objects.Ref]bool{}
	for _, workload := range write.Workloads {
		ref := workload.Edit.Workload.Ref
		hasRoom := rolling[ref] || len(rolling) < places && unanswered[ref.Namespace] < max(places/2, 1)
		if workload.restartsReadyPods() && hasRoom {
			taken[ref], rolling[ref] = true, true
		}
	}
	return taken
}

// end follows begin once the answers are in the cache, and also if the write failed, since it may have happened.
func (f *inFlight) end(w *writer) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for other := range f.writers {
		for ref := range w.current.Affected {
			other.outdated[ref] = other.outdated[ref] || other != w
		}
	}
	w.current, w.starting = nil, nil
}
