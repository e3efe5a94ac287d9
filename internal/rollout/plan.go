package rollout

import "slices"

// Verb is what to do about a change.
type Verb uint8

// The verbs. The zero value writes nothing.
const (
	// Hold leaves the change alone, because of Action.Wait or because it is blocked.
	Hold Verb = iota
	// Queue leaves it until another workload's rollout ends.
	Queue
	// ListPods asks for the pods of Action.Holders, and for a new plan with them.
	ListPods
	// Write writes it, after the writes that come before it in the plan.
	Write
)

// Action is the decision about one change.
type Action struct {
	Change *Change
	Verb   Verb
	// Holders are those to list, or those whose limits a write relies on.
	Holders []*Holder
	// Wait is nil for a change that is held only because it is blocked.
	Wait *Wait
	// Circular is true if what it waits for waits for it in turn, so that no safe order exists.
	Circular bool
}

type planner struct {
	Facts
	tightenings map[*Change][]tightening
	// yields holds, for each change that adds retries, the workloads that must first drop theirs.
	yields  map[*Change][]*Holder
	written map[*Change]bool
}

// Plan returns an action for each change. The writes come first, in the order in which to make them.
func Plan(facts Facts) (actions []Action) {
	p := planner{Facts: facts, tightenings: tightenings(facts.Calls), written: map[*Change]bool{}}
	p.orderRetries()
	// A write to a workload without pods takes effect at once, and may free those that wait for it.
	for before := -1; before < len(actions); {
		before = len(actions)
		for _, change := range facts.Changes {
			if p.written[change] {
				continue
			}
			if action := p.decide(change); action.Verb == Write {
				p.written[change] = true
				actions = append(actions, action)
			}
		}
	}
	graph := p.waitGraph(Wait.needsWrite)
	for _, change := range facts.Changes {
		if !p.written[change] {
			action := p.decide(change)
			action.Circular = action.Wait != nil && graph.isCircular(change, action.Wait)
			actions = append(actions, action)
		}
	}
	return actions
}

// decide asks for pods as late as it can, since listing them costs a request.
func (p *planner) decide(change *Change) Action {
	action := Action{Change: change}
	if change.Blocked {
		return action
	}
	if p.Urgent {
		action.Verb = Write
		return action
	}
	if action.Wait = p.firstWait(change); action.Wait != nil {
		return action
	}
	neighbours := p.neighbours(change)
	unlisted := slices.DeleteFunc(slices.Clone(neighbours), func(h *Holder) bool { return h.Pods != Unlisted })
	rolling := slices.DeleteFunc(slices.Clone(unlisted), func(h *Holder) bool { return !h.Rolling })
	switch {
	case len(rolling) > 0:
		action.Verb, action.Holders = ListPods, rolling
	case p.QueueFull && change.Serving:
		action.Verb = Queue
	case len(unlisted) > 0:
		action.Verb, action.Holders = ListPods, unlisted
	default:
		action.Verb, action.Holders = Write, neighbours
	}
	return action
}

// waits returns all that the timing of a change waits for.
func (p *planner) waits(change *Change) (waits []Wait) {
	for _, t := range p.tightenings[change] {
		other := t.other.Holder
		if obstacle, found := t.obstacle(p.written[other.Change]); found {
			waits = append(waits, Wait{For: other, Cause: t.cause, Obstacle: obstacle, Changing: t.other.Next != t.other.Now})
		}
	}
	return waits
}

// firstWait prefers what will not end by itself, since that is what a person must hear of.
func (p *planner) firstWait(change *Change) *Wait {
	waits := append(p.waits(change), p.retryWaits(change)...)
	if len(waits) == 0 {
		return nil
	}
	return &waits[max(slices.IndexFunc(waits, func(w Wait) bool { return w.Obstacle != OldPods }), 0)]
}

// neighbours returns the holders whose limits decide whether a change may be written.
func (p *planner) neighbours(change *Change) (holders []*Holder) {
	seen := map[*Holder]bool{}
	add := func(holder *Holder) {
		if !seen[holder] {
			seen[holder] = true
			holders = append(holders, holder)
		}
	}
	for _, t := range p.tightenings[change] {
		if !t.isLocal() {
			add(t.other.Holder)
		}
	}
	for _, holder := range p.yields[change] {
		add(holder)
	}
	return holders
}
