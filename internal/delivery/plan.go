// Package delivery brings a budget's values to its workloads. NewPlan decides, from facts
// alone, what to write and why the rest is held. Deliverer gathers those facts and writes.
package delivery

import (
	"maps"
	"slices"
	"time"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/ownership"
	"timeoutbudget.dev/timeoutbudget/internal/rollout"
)

// Facts is all that a plan follows from.
type Facts struct {
	// Result is that of a valid budget in Enforce mode, and Lookup what it was evaluated with.
	Result   *evaluate.Result
	Lookup   objects.Lookup
	Now      time.Time
	ReadOnly bool
	// Rolling holds the workloads that take up the places for rollouts, of which there are MaxRollouts.
	Rolling     map[objects.Ref]bool
	MaxRollouts int
	// Held says what came of earlier tries at a write, by Change.Ref.
	Held map[objects.Ref]Hold

	// Others and Pods are costly, so they start empty, and the plan asks for what it needs.
	// Others holds other budgets by their ID, with nil for one that is gone.
	Others map[string]*evaluate.Result
	Pods   map[objects.Ref]objects.PodList
}

func (f *Facts) budgetID() string {
	return ownership.BudgetID(f.Result.Budget.Namespace, f.Result.Budget.Name)
}

// Plan is what to do about a budget.
type Plan struct {
	// NeedsBudgets and NeedsPods ask for more facts. With any, the rest of the plan is empty.
	NeedsBudgets []string
	NeedsPods    []*objects.Workload

	// Writes are in the order in which to make them.
	Writes []Write
	// Holds say what is not delivered after those, and why.
	Holds []Hold
	// Waiting counts the workloads whose change is held back.
	Waiting int
	// Unwritten is true if any change is, and Stuck if one will not go in the ordinary course of a rollout.
	Unwritten, Stuck bool
	// Awaited are the workloads that changes wait for.
	Awaited []objects.Ref
	// AsInPods holds the workloads whose pods have other values than their template, with those values.
	AsInPods []objects.Object
}

// Write is a change that may be written.
type Write struct {
	*Change
	// ReliesOn holds the workloads whose values make it safe.
	ReliesOn []objects.Ref
	// Urgent is true if it does not wait for a place.
	Urgent bool
}

// firstBudgets is how many other budgets a plan asks for at first.
const firstBudgets = 4

// planner holds what one plan is made from.
type planner struct {
	*Facts
	plan    Plan
	changes map[*rollout.Change]*Change
	// others holds the other budgets that touch each change's workloads.
	others map[*Change][]string
	calls  *callSet
}

// NewPlan decides what to write. It has no effect, and makes no request that the look-up does not.
func NewPlan(facts *Facts) Plan {
	p := &planner{Facts: facts, changes: map[*rollout.Change]*Change{}, others: map[*Change][]string{}}
	var actions []rollout.Action
	if changes := p.guardedChanges(); len(changes) > 0 {
		actions = rollout.Plan(p.rolloutFacts(changes))
	}
	if needs := p.needs(actions); needs != nil {
		return *needs
	}
	p.plan.Holds = append(p.plan.Holds, obstacles(facts.Result)...)
	p.follow(actions)
	if len(p.plan.Writes) == 0 && !wasDelivered(facts.Result) {
		if needed := append(p.followRollouts(), p.comparePods()...); len(needed) > 0 {
			return Plan{NeedsPods: needed}
		}
	}
	p.plan.Holds = append(p.plan.Holds, overrides(facts.Result)...)
	return p.plan
}

// guardedChanges returns the pending changes, with those marked that a guard holds.
func (p *planner) guardedChanges() []*Change {
	changes := pendingChanges(p.Result, p.Lookup, p.Now)
	for i, change := range changes {
		if creations := change.onlyCreations(); creations != nil && change.isUndecided() {
			change, changes[i] = creations, creations
		}
		p.changes[&change.Change] = change
		if hold, held := firstHold(p.Facts, change); held {
			change.Blocked = true
			p.holdBack(change, hold)
		} else if change.isUndecided() { // It is among the obstacles.
			change.Blocked = true
			p.count(change, false)
		}
		change.Serving = slices.ContainsFunc(change.Workloads, func(w WorkloadWrite) bool {
			return w.restartsReadyPods() && !p.Rolling[w.Edit.Workload.Ref]
		})
	}
	return changes
}

func firstHold(facts *Facts, change *Change) (Hold, bool) {
	for _, guard := range guards {
		if hold, held := guard(facts, change); held {
			return hold, true
		}
	}
	return Hold{}, false
}

func (p *planner) holdBack(change *Change, hold Hold) {
	if change.altersPods() || hold.Reason == WriteFailed {
		p.plan.Holds = append(p.plan.Holds, hold)
		p.count(change, hold.Passing)
	}
}

func (p *planner) count(change *Change, passing bool) {
	p.plan.Waiting += len(change.Workloads)
	p.plan.Unwritten = true
	p.plan.Stuck = p.plan.Stuck || !passing
}

func (p *planner) rolloutFacts(changes []*Change) rollout.Facts {
	facts := rollout.Facts{Urgent: isUrgent(p.Result.Budget), QueueFull: len(p.Rolling) >= p.MaxRollouts}
	p.calls = newCallSet(p.Facts, changes)
	p.calls.addBudget(p.Result)
	for _, id := range slices.Sorted(maps.Keys(p.Others)) {
		if other := p.Others[id]; other != nil && other.Graph != nil {
			p.calls.addBudget(other)
		}
	}
	for _, change := range changes {
		facts.Changes = append(facts.Changes, &change.Change)
		if change.Blocked || facts.Urgent || !change.altersPods() {
			continue
		}
		p.others[change] = p.otherBudgets(change)
		for _, id := range p.others[change] {
			if other := p.Others[id]; other != nil && other.Graph == nil && other.Mode() == v1alpha1.ModeEnforce {
				p.calls.addBrokenBudget(id, change)
			}
		}
	}
	facts.Workloads = p.calls.noteRetries()
	facts.Calls = p.calls.calls
	return facts
}

func (p *planner) otherBudgets(change *Change) (ids []string) {
	own := p.budgetID()
	for _, workload := range change.Affected {
		for _, claim := range ownership.ClaimsOn(p.Lookup, workload) {
			if id := claim.ID(); id != own {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// needs returns a plan that asks for more facts, if any change that could go depends on them.
// Budgets come first, since they cost no request.
func (p *planner) needs(actions []rollout.Action) *Plan {
	var needs Plan
	for _, action := range actions {
		if action.Verb != rollout.Write && action.Verb != rollout.ListPods {
			continue
		}
		for _, id := range p.others[p.changes[action.Change]] {
			if _, known := p.Others[id]; !known {
				needs.NeedsBudgets = append(needs.NeedsBudgets, id)
			}
		}
	}
	if len(needs.NeedsBudgets) > 0 { // In doubling batches, since the first that holds a change makes the others needless.
		needs.NeedsBudgets = needs.NeedsBudgets[:min(len(needs.NeedsBudgets), len(p.Others)+firstBudgets)]
		return &needs
	}
	for _, action := range actions {
		if action.Verb == rollout.ListPods {
			for _, holder := range action.Holders {
				needs.NeedsPods = append(needs.NeedsPods, p.calls.holders[holder].target.PodOwner)
			}
		}
	}
	if len(needs.NeedsPods) > 0 {
		return &needs
	}
	return nil
}

// follow turns the rollout's actions into writes and holds. The waits for a workload
// that has been written come first, since the other waits follow from those.
func (p *planner) follow(actions []rollout.Action) {
	followsAnother := func(action rollout.Action) bool { return action.Wait != nil && action.Wait.For.Change != nil }
	for _, second := range []bool{false, true} {
		for _, action := range actions {
			if followsAnother(action) == second {
				p.followOne(action)
			}
		}
	}
}

func (p *planner) followOne(action rollout.Action) {
	change := p.changes[action.Change]
	switch {
	case action.Verb == rollout.Write:
		write := Write{Change: change, Urgent: isUrgent(p.Result.Budget)}
		for _, holder := range action.Holders {
			if target := p.calls.holders[holder].target; target != nil {
				write.ReliesOn = append(write.ReliesOn, target.Workload.Ref)
			}
		}
		p.plan.Writes = append(p.plan.Writes, write)
	case action.Verb == rollout.Queue:
		p.holdBack(change, waitForPlace(change, p.MaxRollouts))
	case action.Wait != nil:
		awaited := p.calls.holders[action.Wait.For]
		if awaited.target != nil {
			p.plan.Awaited = append(p.plan.Awaited, awaited.target.Workload.Ref)
		}
		p.holdBack(change, p.describeWait(change, action, awaited))
	}
}

func waitForPlace(change *Change, places int) Hold {
	return holdf(RolloutLimit, "%s waits its turn, since at most %d workloads roll at once", change.Ref(), places).passing()
}
