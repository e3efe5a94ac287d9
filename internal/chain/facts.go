package chain

import "slices"

// Facts is what a system really does. Whatever it leaves out is as planned.
type Facts struct {
	// Services are in the order of the spec.
	Services []ServiceFacts
	// Proxies holds the hops of each call after the application, outermost first.
	Proxies map[*Call][]Hop
}

// ServiceFacts is the limits that a service's workloads have.
type ServiceFacts struct {
	Deadlines []Limit
	// Calls has an element for each of the service's calls, or none at all.
	Calls []CallFacts
}

// CallFacts is the limits that the calling application has for one call.
type CallFacts struct {
	App            Hop
	CalleeDeadline Limit
}

// With returns a graph of the same services and calls, measured with the facts. The receiver stays as it is.
func (g *Graph) With(facts Facts) *Graph {
	next := *g
	next.Services = make([]*Service, len(g.Services))
	for i, planned := range g.Services {
		service := *planned
		service.Calls, service.Callers = nil, nil
		if deadlines := facts.Services[i].Deadlines; len(deadlines) > 0 {
			service.Deadlines = deadlines
		}
		next.Services[i] = &service
	}
	for planned := range g.Calls {
		next.copyCall(planned, facts)
	}
	next.CallersFirst = slices.Clone(g.CallersFirst)
	for i, service := range g.CallersFirst {
		next.CallersFirst[i] = next.Services[service.Index]
	}
	next.Obstacles = slices.Clone(g.Obstacles)
	for i, obstacle := range g.Obstacles {
		next.Obstacles[i].Service = next.Services[obstacle.Service.Index]
		if obstacle.Call != nil {
			next.Obstacles[i].Call = next.Obstacles[i].Service.Callers[slices.Index(obstacle.Service.Callers, obstacle.Call)]
		}
	}
	next.measure()
	return &next
}

// copyCall must be given the calls in the order of Calls, which is the one that they were linked in.
func (g *Graph) copyCall(planned *Call, facts Facts) {
	call := *planned
	call.To, call.Proxies = g.Services[planned.To.Index], facts.Proxies[planned]
	call.To.Callers = append(call.To.Callers, &call)
	if planned.From == nil {
		g.Entry = &call
		return
	}
	call.From = g.Services[planned.From.Index]
	if found := facts.Services[call.From.Index].Calls; len(found) > 0 {
		call.App, call.CalleeDeadline = found[call.Position()].App, found[call.Position()].CalleeDeadline
	}
	call.From.Calls = append(call.From.Calls, &call)
}
