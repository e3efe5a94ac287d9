package delivery_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// The model is a cluster of four services, of which each may call those after it.
const services = 4

// values holds a container's variables: its deadline, and its timeout and attempts for each callee. 0 is unset.
type values [1 + 2*services]chain.Millis

const deadline = 0

func timeoutOf(callee int) int  { return 1 + callee }
func attemptsOf(callee int) int { return 1 + services + callee }

type pod struct {
	values             values
	revision           int
	ready, terminating bool
	spec               objects.Pod
	created            time.Time
}

type workload struct {
	name     string
	service  int
	replicas int
	// template is what a pod that starts now gets, and revision counts its restarts.
	template values
	revision int
	spec     objects.Pod
	pods     []pod
	// progress is its status, which lags behind.
	progress   objects.Progress
	overridden [len(values{})]bool
	refuses    bool
}

// commit is the figures in Git, from which every budget takes its own.
type commit struct {
	timeouts [services]chain.Millis
	// retrying is the service that retries its calls, if any is.
	retrying int
}

type budget struct {
	name string
	// path is its chain. It only reads the last service if readsLast is set.
	path      []int
	readsLast bool
	applied   commit
	// misspelt is the service whose workloads it names wrongly, or -1.
	misspelt int
	// owed holds the workloads that have had a change since it last restarted them.
	owed map[*workload]bool
}

type world struct {
	*rand.Rand
	workloads []*workload
	budgets   []*budget
	// history has the newest commit last.
	history []commit
	// hasServices is true if a Service selects each service's workloads.
	hasServices bool
	// fault is the first thing that went wrong.
	fault  error
	counts *counts
	safe   []bool
	now    time.Time
}

// Now implements clock.PassiveClock. Time passes whenever anybody looks.
func (w *world) Now() time.Time {
	w.now = w.now.Add(3 * time.Second)
	return w.now
}

// Since implements clock.PassiveClock.
func (w *world) Since(then time.Time) time.Duration { return w.Now().Sub(then) }

// counts shows that the histories reached what they are meant to.
type counts struct{ writes, sharedWrites, holds, kills int }

func newWorld(seed int, counts *counts) *world {
	w := &world{Rand: rand.New(rand.NewPCG(uint64(seed), 12)), counts: counts, now: time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)}
	w.hasServices = w.chance(0.5)
	w.history = []commit{w.newCommit()}
	for service := range services {
		for i := range 1 + w.IntN(4)/3 {
			next := &workload{name: fmt.Sprintf("s%d-%d", service, i), service: service, replicas: w.IntN(3)}
			for range next.replicas {
				next.pods = append(next.pods, pod{ready: true})
			}
			next.report()
			w.workloads = append(w.workloads, next)
		}
	}
	for i := range 1 + w.IntN(3) {
		path := w.Perm(services)[:2+w.IntN(2)]
		slices.Sort(path)
		next := &budget{name: fmt.Sprint("b", i), path: path, readsLast: w.chance(0.3), applied: w.history[0], misspelt: -1, owed: map[*workload]bool{}}
		for _, workload := range w.workloads {
			next.owed[workload] = true
		}
		w.budgets = append(w.budgets, next)
	}
	return w
}

func (w *world) chance(probability float64) bool { return w.Float64() < probability }

func (w *world) failf(format string, args ...any) {
	if w.fault == nil {
		w.fault = fmt.Errorf(format, args...)
	}
}

// newTimeout keeps each service within a band of its own, so that every commit is a valid budget.
func (w *world) newTimeout(service int) chain.Millis {
	return [services]chain.Millis{1_000_000, 100_000, 10_000, 1000}[service] * chain.Millis(10+5*w.IntN(5)) / 10
}

func (w *world) newCommit() (next commit) {
	for service := range services {
		if next.timeouts[service] = w.newTimeout(service); len(w.history) > 0 && w.chance(0.3) {
			next.timeouts[service] = w.history[len(w.history)-1].timeouts[service]
		}
	}
	next.retrying = w.IntN(services)
	return next
}

func (b *budget) writes(service int) bool {
	position := slices.Index(b.path, service)
	return position >= 0 && b.misspelt != service && (position < len(b.path)-1 || !b.readsLast)
}

// wants returns the values that a budget gives a workload, with 0 for those that are not its business.
func (b *budget) wants(workload *workload) (wanted values) {
	if !b.writes(workload.service) {
		return wanted
	}
	wanted[deadline] = b.applied.timeouts[workload.service] * 95 / 100
	if next := slices.Index(b.path, workload.service) + 1; next < len(b.path) {
		callee := b.path[next]
		wanted[timeoutOf(callee)], wanted[attemptsOf(callee)] = b.applied.timeouts[callee], 1
		if b.applied.retrying == workload.service {
			wanted[attemptsOf(callee)] = 2
		}
	}
	return wanted
}

// edit changes a budget, which may then restart once the workloads for which it wants something else.
func (w *world) edit(b *budget, change func()) {
	before := *b
	change()
	for _, workload := range w.workloads {
		b.owed[workload] = b.owed[workload] || before.wants(workload) != b.wants(workload)
	}
}

// setTemplate changes what new pods get. Budgets that want something else may answer that once.
func (w *world) setTemplate(workload *workload, next values) {
	for _, b := range w.budgets {
		for variable, wanted := range b.wants(workload) {
			if wanted != 0 && next[variable] != workload.template[variable] && next[variable] != wanted {
				b.owed[workload] = true
			}
		}
	}
	workload.template = next
}

// restart is a write of a budget's that replaces a workload's pods.
func (w *world) restart(b *budget, workload *workload) {
	if !b.owed[workload] {
		w.failf("%s restarts %s a second time for one change", b.name, workload.name)
	}
	b.owed[workload] = false
	workload.newRevision()
	w.counts.writes++
	if slices.ContainsFunc(w.budgets, func(other *budget) bool { return other != b && slices.Contains(other.path, workload.service) }) {
		w.counts.sharedWrites++
	}
}

func (l *workload) newRevision() {
	l.revision++
	l.progress.Observed = false
}

// report writes the status, as the workload's controller does some time after a change.
func (l *workload) report() {
	l.progress = objects.Progress{MayHavePods: true, Observed: true, Desired: int32(l.replicas)}
	for _, pod := range l.pods {
		if pod.terminating {
			continue
		}
		l.progress.Existing++
		if pod.revision == l.revision {
			l.progress.Updated++
		}
		if pod.ready {
			l.progress.Ready++
			l.progress.Available++
		}
	}
}

// roll takes the next step of a rolling update, and reports whether there was one.
func (l *workload) roll(now time.Time) bool {
	current := 0
	for _, pod := range l.pods {
		if pod.revision == l.revision && !pod.terminating {
			current++
		}
	}
	old := slices.IndexFunc(l.pods, func(p pod) bool { return p.revision != l.revision && !p.terminating })
	unready := slices.IndexFunc(l.pods, func(p pod) bool { return !p.ready && p.revision == l.revision })
	ending := slices.IndexFunc(l.pods, func(p pod) bool { return p.terminating })
	switch {
	case unready >= 0:
		l.pods[unready].ready = true
	case current < l.replicas && len(l.pods) <= l.replicas:
		l.pods = append(l.pods, pod{values: l.template, revision: l.revision, spec: l.spec, created: now})
	case ending >= 0:
		l.pods = slices.Delete(l.pods, ending, ending+1)
	case old >= 0:
		l.pods[old].terminating = true
	default:
		return false
	}
	return true
}

// extremes returns the least and the greatest value of a variable in the template and the pods. Unset is unlimited.
func (l *workload) extremes(variable int) (least, greatest chain.Millis) {
	least = orUnlimited(l.template[variable])
	greatest = least
	for i := range l.pods {
		value := orUnlimited(l.pods[i].values[variable])
		least, greatest = min(least, value), max(greatest, value)
	}
	return least, greatest
}

func orUnlimited(value chain.Millis) chain.Millis {
	if value == 0 {
		return chain.Max
	}
	return value
}

// check is the invariant: a call between two workloads that was safe is still safe, unless a person has just set a value.
func (w *world) check(byPerson bool) {
	pair := 0
	for _, b := range w.budgets {
		for i, calleeService := range b.path[1:] {
			for _, caller := range w.workloads {
				for _, callee := range w.workloads {
					if caller.service != b.path[i] || callee.service != calleeService {
						continue
					}
					timeout, _ := caller.extremes(timeoutOf(calleeService))
					_, limit := callee.extremes(deadline)
					if pair == len(w.safe) {
						w.safe = append(w.safe, false)
					}
					if w.safe[pair] && timeout <= limit && !byPerson {
						w.failf("%s may give up after %s on %s, which may work for %s", caller.name, timeout, callee.name, limit)
					}
					// A first timeout does not wait for a callee that cannot be found.
					isLost := b.misspelt == calleeService && !w.hasServices
					w.safe[pair] = timeout > limit && (!isLost || caller.template[timeoutOf(calleeService)] != 0)
					pair++
				}
			}
		}
	}
}
