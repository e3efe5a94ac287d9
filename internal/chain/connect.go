package chain

import (
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/diag"
)

// connect adds the calls and orders the services. Each stage runs only if those
// before it found nothing, since one typo would show in all of them.
func (g *Graph) connect() []diag.Note {
	for _, stage := range []func() []diag.Note{g.repeatedNames, g.linkCalls, g.order, g.mixedGroups, g.connectTimeouts} {
		if defects := stage(); len(defects) > 0 {
			return defects
		}
	}
	return nil
}

func (g *Graph) repeatedNames() (defects []diag.Note) {
	first := make(map[string]int, len(g.Services))
	for _, service := range g.Services {
		earlier, repeated := first[service.Name]
		if !repeated {
			first[service.Name] = service.Index
			continue
		}
		fix := diag.Manual(service.Field("name"), "rename or remove one of them")
		defects = append(defects, service.Note(diag.InvalidChain, fix,
			"%s names two entries, spec.chain[%d] and spec.chain[%d]", service.Name, earlier, service.Index))
	}
	return defects
}

func (g *Graph) linkCalls() (defects []diag.Note) {
	implied := &v1alpha1.Call{}
	g.Entry = link(nil, g.First(), implied, -1)
	if !slices.ContainsFunc(g.Services, func(s *Service) bool { return len(s.Spec.Calls) > 0 }) {
		for i, callee := range g.Services[1:] {
			link(g.Services[i], callee, implied, -1)
		}
		return nil
	}
	byName := make(map[v1alpha1.Name]*Service, len(g.Services))
	for _, service := range g.Services {
		byName[service.Spec.Name] = service
	}
	for _, service := range g.Services {
		for i := range service.Spec.Calls {
			spec := &service.Spec.Calls[i]
			if callee := byName[spec.To]; callee != nil {
				link(service, callee, spec, i)
				continue
			}
			fix := diag.Manual(service.Field(diag.Path("calls").Index(i)).Child("to"), "correct the name, or add an entry named %s", spec.To)
			defects = append(defects, service.Note(diag.InvalidChain, fix,
				"%s calls %s, which is not in the chain", service.Name, spec.To))
		}
	}
	return defects
}

// order fills in CallersFirst, and reports cycles and entries that nothing calls.
func (g *Graph) order() (defects []diag.Note) {
	seen := make([]bool, len(g.Services))
	var path []*Service
	var visit func(*Service)
	visit = func(service *Service) {
		seen[service.Index] = true
		path = append(path, service)
		for _, call := range slices.Backward(service.Calls) {
			if !seen[call.To.Index] {
				visit(call.To)
			} else if start := slices.Index(path, call.To); start >= 0 {
				defects = append(defects, cycle(call, path[start:]))
			}
		}
		path = path[:len(path)-1]
		g.CallersFirst = append(g.CallersFirst, service)
	}
	for _, service := range g.Services {
		if len(service.Callers) == 0 {
			fix := diag.Manual(service.Field("name"), "add {to: %s} to its caller's calls, or remove the entry", service.Name)
			defects = append(defects, service.Note(diag.InvalidChain, fix,
				"nothing calls %s: once any entry has calls, every call must be written out", service.Name))
		}
		if !seen[service.Index] {
			visit(service)
		}
	}
	slices.Reverse(g.CallersFirst)
	return defects
}

func cycle(closing *Call, members []*Service) diag.Note {
	var names []string
	for _, member := range members {
		names = append(names, member.Name)
	}
	fix := diag.Manual(closing.Field("to"), "remove the call from %s to %s, or give the second visit an entry of its own", closing.From.Name, closing.To.Name)
	return closing.From.Note(diag.InvalidChain, fix,
		"the calls form a cycle, in which timeouts cannot shrink: %s -> %s", strings.Join(names, " -> "), closing.To.Name)
}

func (g *Graph) mixedGroups() (defects []diag.Note) {
	for call := range g.Calls {
		if call.Spec.Parallel != "" && call.Spec.OneOf != "" {
			fix := diag.Manual(call.Field("oneOf"), "keep parallel if a request makes every call of the group, and oneOf if it makes one")
			defects = append(defects, call.From.Note(diag.InvalidChain, fix,
				"the call from %s to %s has both parallel and oneOf", call.From.Name, call.Callee()))
		}
	}
	return defects
}

func (g *Graph) connectTimeouts() (defects []diag.Note) {
	for call := range g.Calls {
		connect, timeout := call.ConnectTimeout(), call.Declared.PerTry.Value
		if timeout == 0 || connect < timeout { // Derivation keeps a missing timeout above it.
			continue
		}
		fix := diag.Manual(call.Field("connectTimeout"), "lower connectTimeout to less than %s", timeout)
		defects = append(defects, call.From.Note(diag.InvalidChain, fix,
			"the call from %s to %s has a connectTimeout of %s, which is not below its timeout of %s", call.From.Name, call.Callee(), connect, timeout))
	}
	return defects
}
