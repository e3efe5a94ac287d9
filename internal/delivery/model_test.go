package delivery_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
)

// operator is what the model drives.
type operator interface {
	// reconcile delivers a budget, and is killed after so many writes. It reports whether anything was left to write.
	reconcile(b *budget, writes int) (pending bool)
	// setEnv is a person who sets a variable, or removes it with 0.
	setEnv(workload *workload, variable int, value chain.Millis)
}

// blindSpot is a fault to plant: something that the operator does not see.
type blindSpot string

const (
	seesAll            blindSpot = ""
	unwrittenWorkloads blindSpot = "workloads that it does not write"
	otherBudgets       blindSpot = "other budgets"
	unreadyPods        blindSpot = "pods that are not ready"
)

const unkilled = 1000

// live runs one random history, takes all obstacles away, and returns the first fault.
func (w *world) live(o operator) error {
	if w.check(false); w.chance(0.8) { // The others meet trouble during the first delivery.
		w.settle(o)
	}
	for range 10 + w.IntN(30) {
		w.step(o)
	}
	for _, b := range w.budgets {
		w.edit(b, func() { b.applied, b.misspelt = w.history[len(w.history)-1], -1 })
	}
	for _, workload := range w.workloads {
		workload.refuses = false
		for variable, overridden := range workload.overridden {
			if overridden {
				w.setEnv(o, workload, variable, 0)
			}
		}
	}
	w.settle(o)
	return w.fault
}

func (w *world) step(o operator) {
	b, workload := w.budgets[w.IntN(len(w.budgets))], w.workloads[w.IntN(len(w.workloads))]
	switch roll := w.IntN(100); {
	case roll < 10:
		w.commit(w.newCommit())
	case roll < 14:
		w.commit(w.history[max(len(w.history)-2, 0)])
	case roll < 20:
		w.edit(b, func() { b.applied = w.history[len(w.history)-1] })
	case roll < 24:
		w.override(o, workload)
	case roll < 27:
		w.misspell(b)
	case roll < 30:
		workload.refuses = !workload.refuses
	case roll < 36 && len(workload.pods) > 0:
		flipped := &workload.pods[w.IntN(len(workload.pods))]
		flipped.ready = !flipped.ready
	case roll < 40:
		w.counts.kills++
		o.reconcile(b, w.IntN(2))
	case roll < 65:
		o.reconcile(b, unkilled)
	case roll < 80:
		workload.report()
	default:
		for range 1 + w.IntN(8) {
			workload.roll(w.Now())
			w.check(false)
		}
	}
	w.check(false)
}

// commit reaches some budgets at once, and the others later.
func (w *world) commit(next commit) {
	w.history = append(w.history, next)
	for _, b := range w.budgets {
		if w.chance(0.7) {
			w.edit(b, func() { b.applied = next })
		}
	}
}

func (w *world) override(o operator, workload *workload) {
	if variable := slices.Index(workload.overridden[:], true); variable >= 0 {
		w.setEnv(o, workload, variable, 0)
	} else if callee := w.IntN(services); callee > workload.service {
		w.setEnv(o, workload, timeoutOf(callee), w.newTimeout(callee)+1)
	} else {
		w.setEnv(o, workload, deadline, w.newTimeout(workload.service)-1)
	}
}

func (w *world) setEnv(o operator, workload *workload, variable int, value chain.Millis) {
	workload.overridden[variable] = value != 0
	workload.newRevision()
	o.setEnv(workload, variable, value)
	for _, b := range w.budgets {
		b.owed[workload] = true
	}
	w.check(true)
}

// misspell leaves out the one case that nothing could tell: a shared workload that a budget neither names nor has a Service for.
func (w *world) misspell(b *budget) {
	service := b.path[w.IntN(len(b.path))]
	isShared := slices.ContainsFunc(w.budgets, func(other *budget) bool { return other != b && slices.Contains(other.path, service) })
	if b.misspelt >= 0 || isShared && !w.hasServices {
		service = -1
	}
	w.edit(b, func() { b.misspelt = service })
}

// settle lets everything run to its end, which must be that every budget is delivered.
func (w *world) settle(o operator) {
	for round, pending := 0, true; pending && w.fault == nil; round++ {
		pending = false
		for _, b := range w.budgets {
			pending = o.reconcile(b, unkilled) || pending
		}
		for _, workload := range w.workloads {
			for workload.roll(w.Now()) {
			}
			workload.report()
		}
		if w.check(false); round > 4*len(w.workloads) {
			w.failf("nothing is in the way, and yet the budgets are not delivered")
		}
	}
	for _, b := range w.budgets {
		for _, workload := range w.workloads {
			for variable, wanted := range b.wants(workload) {
				if least, greatest := workload.extremes(variable); wanted != 0 && (least != wanted || greatest != wanted) {
					w.failf("%s wants %d as variable %d of %s, which has %d to %d", b.name, wanted, variable, workload.name, least, greatest)
				}
			}
		}
	}
}

type newOperator func(*world, blindSpot) operator

// firstFault runs histories until one goes wrong.
func firstFault(from, to int, start newOperator, blind blindSpot, counts *counts) error {
	for seed := from; seed < to; seed++ {
		w := newWorld(seed, counts)
		if err := w.live(start(w, blind)); err != nil {
			return fmt.Errorf("seed %d: %w", seed, err)
		}
	}
	return nil
}

func testHistories(t *testing.T, histories int, start newOperator) {
	const parts = 4
	for part := range parts {
		t.Run(fmt.Sprint("part ", part), func(t *testing.T) {
			t.Parallel()
			var seen counts
			size := histories / parts
			if err := firstFault(part*size, (part+1)*size, start, seesAll, &seen); err != nil {
				t.Fatal(err)
			}
			if t.Logf("%d histories: %+v", size, seen); min(seen.writes, seen.sharedWrites, seen.holds, seen.kills) < size/2 {
				t.Error("the histories reach too little")
			}
		})
	}
}

func TestThePlannerNeverMakesASafeCallUnsafe(t *testing.T) { testHistories(t, 100_000, newPlanner) }

// The same histories go through evaluation, the workloads' records, ConfigMaps and the executor, which takes longer.
func TestTheDelivererNeverMakesASafeCallUnsafe(t *testing.T) {
	testHistories(t, *delivererHistories, newDeliverer)
}

func TestTheModelFindsPlantedFaults(t *testing.T) {
	for _, planted := range []struct {
		name  string
		start newOperator
		blind blindSpot
	}{
		{"planner", newPlanner, unwrittenWorkloads},
		{"planner", newPlanner, otherBudgets},
		{"planner", newPlanner, unreadyPods},
		{"deliverer", newDeliverer, otherBudgets},
		{"deliverer", newDeliverer, unreadyPods},
	} {
		err := firstFault(0, 5000, planted.start, planted.blind, &counts{})
		if t.Log(err); err == nil || !strings.Contains(err.Error(), "may give up") {
			t.Errorf("a %s that is blind to %s gives %v", planted.name, planted.blind, err)
		}
	}
}
