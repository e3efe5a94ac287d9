package chain

import "slices"

// Derivation must give the same values in every release, because a change
// restarts pods. testdata/derived.txt pins them.

// derivation gives each missing timeout its least valid value plus a step.
type derivation struct {
	*Graph
	state []derivationState
}

type derivationState struct {
	step   Millis
	frozen bool
	// keepsMargin services must keep their whole margin.
	keepsMargin bool
	// bounded services have a limit above them, since somebody waits for them.
	bounded bool
	// growing services have an unfrozen step in their own timeout or in their need.
	growing bool
	// need and attempt are the service's need and its longest awaited attempt.
	need, attempt Millis
}

func (g *Graph) derive() {
	if !slices.ContainsFunc(g.Services, func(s *Service) bool { return s.Derived }) {
		return
	}
	d := derivation{Graph: g, state: make([]derivationState, len(g.Services))}
	d.markBounded()
	if g.Obstacles = d.obstaclesAtLeast(); len(g.Obstacles) > 0 {
		return
	}
	d.keepMargins()
	for step := Millis(0); slices.ContainsFunc(g.Services, d.unfrozen); {
		step = Largest(step+1, MaxTimeout, func(step Millis) bool { return len(d.atLimit(step)) == 0 })
		atLimit := d.atLimit(step + 1)
		d.assign(step)
		for _, service := range atLimit {
			d.freeze(service)
		}
	}
	for _, service := range g.Services { // A call that is not waited for may have grown after its caller froze.
		service.levelSharedTimeouts()
	}
}

func (d *derivation) unfrozen(s *Service) bool { return s.Derived && !d.state[s.Index].frozen }

// carriesDerived reports whether a derived timeout adds to the caller's need by this call.
func (c *Call) carriesDerived() bool { return c.Wait != NoWait && c.Inherits() && c.To.Derived }

func (d *derivation) markBounded() {
	for _, service := range d.CallersFirst {
		d.state[service.Index].bounded = !service.Derived || slices.ContainsFunc(service.Callers, func(c *Call) bool {
			return c.From == nil || c.Wait != NoWait && (!c.Inherits() || c.Declared.Overall.Value > 0 || d.state[c.From.Index].bounded)
		})
	}
}

// keepMargins spares as many services a thin margin as the limits allow.
func (d *derivation) keepMargins() {
	for i := range d.state {
		d.state[i].keepsMargin = true
	}
	if len(d.obstaclesAtLeast()) == 0 {
		return
	}
	for i := range d.state {
		d.state[i].keepsMargin = false
	}
	for _, service := range d.CallersFirst {
		d.state[service.Index].keepsMargin = true
		d.state[service.Index].keepsMargin = len(d.obstaclesAtLeast()) == 0
	}
}

// assign sets every missing timeout, callees first, with step for those that still rise.
func (d *derivation) assign(step Millis) {
	for _, service := range slices.Backward(d.CallersFirst) {
		state := &d.state[service.Index]
		if state.frozen {
			continue
		}
		service.levelSharedTimeouts()
		state.growing, state.attempt = service.Derived, 0
		state.need = service.NeedWith(func(call *Call) Load {
			load := call.Load()
			state.attempt = max(state.attempt, load.Attempt)
			state.growing = state.growing || call.carriesDerived() && !d.state[call.To.Index].frozen
			return load
		})
		if !service.Derived {
			continue
		}
		state.step = step
		service.Timeout = d.timeout(service, state)
		for _, call := range service.Callers {
			if call.Inherits() {
				call.Declared.PerTry.Value = service.Timeout
			}
		}
	}
}

// timeout returns the service's least valid timeout plus its step.
func (d *derivation) timeout(service *Service, state *derivationState) Millis {
	base := max(state.need, state.attempt).Plus(1)
	if service.P99 > 0 {
		base = max(base, d.Margin.Leaving(service.P99+1))
	}
	wholeSeconds := false
	for _, call := range service.Callers {
		if call.Inherits() {
			base = max(base, call.ConnectTimeout()+1)
			wholeSeconds = wholeSeconds || call.secondsPerTry != "" || call.secondsOverall != "" && call.Declared.Overall.Value == 0
		}
	}
	least := max(base, d.leastFor(service, state))
	if !wholeSeconds {
		return max(least, base.Plus(state.step))
	}
	// A caller that rounds the timeout down must still outwait the deadline.
	if least.FloorSeconds() <= d.Margin.Deadline(least, state.need) {
		least = min(least.CeilSeconds(), Max)
	}
	return max(least, base.Plus(state.step).FloorSeconds())
}

// leastFor returns the least timeout that holds the service's calls.
func (d *derivation) leastFor(service *Service, state *derivationState) Millis {
	least := max(max(state.need, state.attempt).Plus(1), MinTimeout)
	if state.keepsMargin {
		least = max(least, d.Margin.Leaving(state.need))
	}
	if service.secondsVariable != "" && (state.need == 0 || state.need%Second != 0) {
		least = max(least, d.Margin.Leaving(max(state.need.CeilSeconds(), Second)))
	}
	return least
}

// freeze stops the steps at and below a service.
func (d *derivation) freeze(service *Service) {
	if d.state[service.Index].frozen {
		return
	}
	d.state[service.Index].frozen = true
	for _, call := range service.Calls {
		if call.carriesDerived() {
			d.freeze(call.To)
		}
	}
}
