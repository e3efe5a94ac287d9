package chain

// Obstacle is a limit that breaks even with the least timeouts below it.
type Obstacle struct {
	// Service is where the limit bites.
	Service *Service
	// Call is nil if the limit is the service's own timeout. Otherwise the limit
	// is that call's window, which for Graph.Entry is the budget.
	Call *Call
	// Least is the smallest limit that would do.
	Least Millis
}

func (d *derivation) obstaclesAtLeast() (obstacles []Obstacle) {
	d.assign(0)
	for _, service := range d.Services {
		obstacles = append(obstacles, d.obstacles(service)...)
	}
	return obstacles
}

// obstacles returns the limits at a service that its derived timeout, or those
// below it, break. A limit that breaks whatever is derived is left to the rules.
func (d *derivation) obstacles(service *Service) (obstacles []Obstacle) {
	state := &d.state[service.Index]
	if !state.growing || state.frozen {
		return nil
	}
	if least := d.leastFor(service, state); service.Timeout < least || service.Timeout > MaxTimeout {
		return []Obstacle{{Service: service, Least: max(least, service.Timeout)}}
	}
	deadline := d.Margin.Deadline(service.Timeout, state.need)
	for _, call := range service.Callers {
		if call.From == nil {
			if service.Derived && service.Timeout >= d.Budget {
				obstacles = append(obstacles, Obstacle{Service: service, Call: call, Least: service.Timeout + 1})
			}
			continue
		}
		window, least := call.declaredWindow(deadline)
		if call.Wait == Required && window <= deadline && (service.Derived || window > d.Margin.Deadline(service.Timeout, 0)) {
			obstacles = append(obstacles, Obstacle{Service: service, Call: call, Least: least})
		}
	}
	return obstacles
}

// declaredWindow returns the call's window after rounding, and the least limit
// that would outlast a deadline.
func (c *Call) declaredWindow(deadline Millis) (window, least Millis) {
	if !c.RoundsLimits() {
		return c.Declared.Window().Value, deadline + 1
	}
	return c.declaredHop().Narrowest().Window().Value, (deadline + 1).CeilSeconds()
}

// atLimit returns the services at which a step would break a limit, or keep
// less spare than itself.
func (d *derivation) atLimit(step Millis) (atLimit []*Service) {
	d.assign(step)
	for _, service := range d.Services {
		state := &d.state[service.Index]
		if state.growing && !state.frozen && (d.spare(service) < step || len(d.obstacles(service)) > 0) {
			atLimit = append(atLimit, service)
		}
	}
	return atLimit
}

// spare returns how much is left under the tightest limit at a service.
func (d *derivation) spare(service *Service) Millis {
	state := &d.state[service.Index]
	if !service.Derived {
		return service.Timeout - 1 - max(state.need, state.attempt)
	}
	if !state.bounded && service.Timeout > d.Budget {
		return 0
	}
	spare := Millis(Max)
	for _, call := range service.Callers {
		switch {
		case call.From == nil:
			spare = min(spare, d.Budget-1-service.Timeout)
		case call.Wait == NoWait:
		case !call.Inherits():
			spare = min(spare, call.Declared.Window().Value-1-service.Timeout)
		case call.Declared.Overall.Value > 0:
			spare = min(spare, call.Declared.Overall.Value-1-call.Declared.FullTime(Max))
		}
	}
	return spare
}
