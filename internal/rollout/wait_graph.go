package rollout

import "slices"

// waitGraph holds, for each change, the changes that wait for it to be written.
type waitGraph map[*Change][]*Change

func (p *planner) waitGraph(counts func(Wait) bool) waitGraph {
	graph := waitGraph{}
	for _, change := range p.Changes {
		for _, wait := range p.waits(change) {
			if awaited := wait.For.Change; awaited != nil && counts(wait) {
				graph[awaited] = append(graph[awaited], change)
			}
		}
	}
	return graph
}

// needsWrite reports whether only the holder's own change can end the wait.
func (w Wait) needsWrite() bool { return w.Changing && w.Obstacle == Template }

// mayNeedWrite adds the old pods that no rollout is replacing yet, as where a ConfigMap has changed ahead of its checksum.
func (w Wait) mayNeedWrite() bool { return w.needsWrite() || w.Obstacle == OldPods && !w.For.Rolling }

func (g waitGraph) isCircular(change *Change, wait *Wait) bool {
	awaited := wait.For.Change
	isOwnPods := awaited == change && wait.Changing && wait.Obstacle == OldPods
	return isOwnPods || wait.needsWrite() && g.waitersOf(change)[awaited]
}

// waitersOf returns all that wait for some changes, directly or not.
func (g waitGraph) waitersOf(awaited ...*Change) map[*Change]bool {
	waiters := map[*Change]bool{}
	for queue := slices.Clone(awaited); len(queue) > 0; queue = queue[1:] {
		for _, waiter := range g[queue[0]] {
			if !waiters[waiter] {
				waiters[waiter] = true
				queue = append(queue, waiter)
			}
		}
	}
	return waiters
}
