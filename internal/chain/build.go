package chain

import (
	"cmp"
	"slices"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/diag"
)

// New builds and measures the graph of a spec that the schema admits, deriving
// the timeouts that it leaves out. A spec with defects has no graph.
func New(spec *v1alpha1.Spec) (*Graph, []diag.Note) {
	g := &Graph{Spec: spec, Budget: Millis(spec.Budget.Milliseconds()), Margin: parseMargin(spec.Margin)}
	for i := range spec.Chain {
		g.Services = append(g.Services, newService(&spec.Chain[i], i))
	}
	if defects := g.connect(); len(defects) > 0 {
		return nil, defects
	}
	g.derive()
	if g.shareTimeouts() {
		g.derive()
	}
	for _, service := range g.Services {
		for _, call := range service.Calls {
			call.App = call.declaredHop()
		}
	}
	g.measure()
	for _, service := range g.Services {
		service.Deadline = g.Margin.Deadline(service.Timeout, service.Need)
		service.Deadlines = []Limit{{Value: service.Deadline, Source: Source{Evidence: Derived}}}
		if rounded, differs := InSeconds(service.Deadline, service.secondsVariable); differs {
			service.Deadlines = append(service.Deadlines, rounded)
		}
	}
	return g, nil
}

func newService(entry *v1alpha1.Entry, index int) *Service {
	service := &Service{
		Spec:    entry,
		Index:   index,
		Name:    string(entry.Name),
		Timeout: Millis(entry.Timeout.Milliseconds()),
		Derived: entry.Timeout == "",
		Work:    Millis(entry.Work.Milliseconds()),
		P99:     Millis(entry.P99.Milliseconds()),
	}
	for _, variable := range entry.Env {
		if variable.Unit == v1alpha1.UnitSeconds {
			service.secondsVariable = string(variable.Name)
		}
	}
	return service
}

// link adds a call to the graph. An implied call has index -1.
func link(from, to *Service, spec *v1alpha1.Call, index int) *Call {
	call := &Call{
		Spec:        spec,
		From:        from,
		To:          to,
		Index:       index,
		Name:        cmp.Or(string(spec.Name), to.Name),
		Wait:        cmp.Or(Wait(spec.Wait), Required),
		Times:       Count(max(spec.Times, 1)),
		Idempotency: cmp.Or(Idempotency(spec.Idempotency), to.Idempotency()),
	}
	to.Callers = append(to.Callers, call)
	if from == nil {
		return call
	}
	from.Calls = append(from.Calls, call)
	call.group = slices.IndexFunc(from.Calls, func(other *Call) bool {
		return other == call || call.Beside(other)
	})
	call.declare()
	return call
}

// declare fills in the application's layer from the spec and its defaults.
func (c *Call) declare() {
	c.App = Hop{&c.Declared}
	c.Declared = Layer{Name: c.From.Name, Attempts: 1}
	c.Declared.PerTry.Value = cmp.Or(Millis(c.Spec.Timeout.Milliseconds()), c.To.Timeout)
	if c.Inherits() && c.To.Derived {
		c.Declared.PerTry.Source.Evidence = Derived
	}
	if check := c.Spec.StatusCheck; check != nil {
		c.Declared.StatusCheck = Millis(check.Timeout.Milliseconds())
	}
	c.declareRetry(cmp.Or(c.Spec.Retry, &v1alpha1.Retry{}))
	for _, variable := range c.Spec.Env {
		if variable.Unit == v1alpha1.UnitSeconds && variable.Value == "Timeout" {
			c.secondsPerTry = string(variable.Name)
		}
		if variable.Unit == v1alpha1.UnitSeconds && variable.Value == "TotalTimeout" {
			c.secondsOverall = string(variable.Name)
		}
	}
}

// declaredHop returns the declared layer, and beside it the one that an
// application has if it reads a variable in whole seconds.
func (c *Call) declaredHop() Hop {
	perTry, perTryDiffers := InSeconds(c.Declared.PerTry.Value, c.secondsPerTry)
	overall, overallDiffers := InSeconds(c.TotalTimeout(), c.secondsOverall)
	if !perTryDiffers && !overallDiffers {
		return Hop{&c.Declared}
	}
	rounded := c.Declared
	if perTryDiffers {
		rounded.PerTry = perTry
	}
	if overallDiffers {
		rounded.Overall = overall
	}
	return Hop{&c.Declared, &rounded}
}

// InSeconds returns a limit as a variable in whole seconds holds it, if there is
// such a variable and it differs. Below a second the value cannot be held at
// all, which is a finding of its own.
func InSeconds(value Millis, variable string) (rounded Limit, differs bool) {
	if variable == "" || value < Second || value%Second == 0 {
		return Limit{}, false
	}
	text := value.String() + " rounded down for " + variable
	return Limit{Value: value.FloorSeconds(), Source: Source{Evidence: Rounded, Text: text}}, true
}
