package html

import (
	"slices"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
)

// cell is a place in the grid of the call graph. The outside caller has the first.
type cell struct{ layer, lane int }

// layout puts each service one layer after its deepest caller. Its lane is kept
// free back to its earliest caller, so that no arrow passes through a box.
type layout struct {
	cells         []cell
	layers, lanes int
	// firstFree is the first lane of each layer after all that are taken.
	firstFree []int
	placed    []bool
}

func layOut(graph *chain.Graph) *layout {
	l := &layout{cells: make([]cell, len(graph.Services)), placed: make([]bool, len(graph.Services))}
	for _, service := range graph.CallersFirst {
		own := &l.cells[service.Index]
		for _, call := range service.Callers {
			own.layer = max(own.layer, l.of(call.From).layer+1)
		}
		l.layers = max(l.layers, own.layer+1)
	}
	l.firstFree = make([]int, l.layers)
	l.place(graph.First(), 0)
	l.lanes = slices.Max(l.firstFree)
	return l
}

// of returns a service's cell, or for nil the outside caller's.
func (l *layout) of(service *chain.Service) cell {
	if service == nil {
		return cell{}
	}
	return l.cells[service.Index]
}

// place goes depth first, which keeps the arrows of a tree from crossing.
func (l *layout) place(service *chain.Service, callerLane int) {
	lane := callerLane
	for onward := service; onward != nil; onward = l.nextCallee(onward) { // Each stands beside its first callee.
		lane = max(lane, slices.Max(l.crossed(onward)))
	}
	l.cells[service.Index].lane, l.placed[service.Index] = lane, true
	crossed := l.crossed(service)
	for i := range crossed {
		crossed[i] = lane + 1
	}
	for callee := l.nextCallee(service); callee != nil; callee = l.nextCallee(service) {
		l.place(callee, lane)
	}
}

// crossed returns firstFree for the layers that a service and the arrows into it take.
func (l *layout) crossed(service *chain.Service) []int {
	own := l.of(service).layer
	from := own
	for _, call := range service.Callers {
		from = min(from, l.of(call.From).layer+1)
	}
	return l.firstFree[from : own+1]
}

// nextCallee returns the first callee in the next layer that has no place yet, or nil.
func (l *layout) nextCallee(service *chain.Service) *chain.Service {
	for _, call := range service.Calls {
		if !l.placed[call.To.Index] && l.of(call.To).layer == l.of(service).layer+1 {
			return call.To
		}
	}
	return nil
}
