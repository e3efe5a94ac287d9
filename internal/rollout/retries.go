package rollout

import "slices"

// orderRetries makes new retries wait for old ones to go, so that moving a retry to another
// layer never multiplies it. Timing comes first: nobody waits for a workload that waits for
// them, or for another budget, whose own waits are not known here.
func (p *planner) orderRetries() {
	if !slices.ContainsFunc(p.Changes, func(c *Change) bool { return c.AddsRetries }) {
		return
	}
	p.yields = map[*Change][]*Holder{}
	graph := p.waitGraph(Wait.mayNeedWrite)
	onOtherBudgets := slices.DeleteFunc(slices.Clone(p.Changes), func(change *Change) bool {
		return !slices.ContainsFunc(p.waits(change), func(w Wait) bool { return w.Obstacle == ComingTemplate })
	})
	for _, change := range p.Changes {
		if !change.AddsRetries {
			continue
		}
		first := append(slices.Clip(onOtherBudgets), change)
		waiters := graph.waitersOf(first...)
		for _, workload := range p.Workloads {
			mayDrop := workload.DropsRetries || workload.Rolling && workload.Pods != Listed
			if !mayDrop || waiters[workload.Change] || slices.Contains(first, workload.Change) {
				continue
			}
			p.yields[change] = append(p.yields[change], workload)
			if workload.Change != nil && workload.DropsRetries {
				graph[workload.Change] = append(graph[workload.Change], change)
			}
		}
	}
}

func (p *planner) retryWaits(change *Change) (waits []Wait) {
	for _, workload := range p.yields[change] {
		isGone := p.written[workload.Change] && workload.Pods == NoPods
		if workload.DropsRetries && !isGone || workload.Pods == Unaccounted {
			waits = append(waits, Wait{For: workload, Cause: RetriesFirst, Obstacle: OldPods})
		}
	}
	return waits
}
