package ingress

import (
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/diag"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/reader"
)

// Controller is an implementation of Ingress.
type Controller struct {
	// Name is the proxy's, for reports.
	Name string
	// Serves decides by the class, or guesses if that is nil.
	Serves func(*Ingress, *Class) bool
	// IsCanary, if set, tells the Ingresses that count only where no other leads to the callee.
	IsCanary func(*Ingress) bool
	// Path, if set, returns a path as the controller matches it.
	Path func(*Ingress, reader.TextMatch) reader.TextMatch
	Read func(*reader.Context, *Ingress, *Class) []reader.Match
}

// served is an Ingress with its class, which may be nil, and its controller, which is empty if there is no reader.
type served struct {
	*Ingress
	class      *Class
	controller Controller
}

// Router reads the Ingresses, each as its controller does.
func Router(controllers []*Controller) *reader.Router {
	read := func(c *reader.Context) reader.Routing {
		candidates, routing := paths(c, find(c, controllers))
		for _, one := range reader.Closest(c, candidates) {
			if one.controller.Read == nil {
				noteUnknownController(c, controllers, one.Ingress, one.class)
				routing.Matches = append(routing.Matches, reader.Match{})
				continue
			}
			if one.class == nil {
				c.Notes.Assume("%s is assumed to be served by %s, since its IngressClass was not seen", one.Ref, one.controller.Name)
			}
			routing.Matches = append(routing.Matches, one.controller.Read(c, one.Ingress, one.class)...)
		}
		return routing
	}
	return &reader.Router{Kinds: []objects.Kind{KindIngress}, Read: read}
}

// find returns the Ingresses that name the callee's Service.
func find(c *reader.Context, controllers []*Controller) (found []*served) {
	for _, object := range objects.Find[*Ingress](c.Lookup, KindIngress, c.Target.BackendKey()) {
		one := &served{Ingress: object, class: classOf(c, object)}
		if controller := reader.First(controllers, func(c *Controller) bool { return c.Serves(object, one.class) }); controller != nil {
			one.controller = *controller
		}
		found = append(found, one)
	}
	return reader.Prefer(found, func(one *served) bool { return one.controller.IsCanary == nil || !one.controller.IsCanary(one.Ingress) })
}

// paths returns the paths that lead to the callee, and what was tried.
func paths(c *reader.Context, found []*served) (candidates []reader.Candidate[*served], tried reader.Routing) {
	for _, one := range found {
		for _, path := range one.Paths {
			leads, rank := c.Target.IsBackend(path.Backend), c.HostRank(path.Host)
			tried.Backends = append(tried.Backends, path.Backend)
			if leads || c.To.LacksPort() { // A wrong port must not pass for a call with no ingress.
				tried.Hosts = append(tried.Hosts, reader.RouteHost{Route: one.Ref, Host: path.Host})
			}
			if !leads || rank < 0 {
				continue
			}
			if one.controller.Path != nil {
				path.Path = one.controller.Path(one.Ingress, path.Path)
			}
			candidates = append(candidates, reader.Candidate[*served]{
				Rule: one, Route: &one.Meta, Match: reader.RequestMatch{Path: path.Path}, Table: c.HostTable(one.Class, path.Host), HostRank: rank,
			})
		}
	}
	return candidates, tried
}

// classOf returns the class of an Ingress, or nil if it is not visible.
func classOf(c *reader.Context, ingress *Ingress) *Class {
	if ingress.Class != "" {
		return objects.Get[*Class](c.Lookup, KindIngressClass, "", ingress.Class)
	}
	if defaults := objects.Find[*Class](c.Lookup, KindIngressClass, defaultClassKey); len(defaults) > 0 {
		return defaults[len(defaults)-1] // The API server takes the newest.
	}
	return nil
}

func noteUnknownController(c *reader.Context, controllers []*Controller, ingress *Ingress, class *Class) {
	const consequence = "so the timeouts and retries of %s were not read"
	at := ingress.Field("spec.ingressClassName")
	switch {
	case class != nil:
		c.Notes.Unsupported(at, "the controller of %s has no reader, "+consequence, class.Ref, ingress.Ref)
	case ingress.Class != "":
		var names []string
		for _, controller := range controllers {
			names = append(names, controller.Name)
		}
		c.Notes.Unsupported(at, "IngressClass %s was not found and does not look like %s, "+consequence,
			ingress.Class, strings.Join(names, " or "), ingress.Ref)
	default:
		c.Notes.Add(diag.Ambiguous, diag.Manual(at, "set spec.ingressClassName"),
			"no class is named and no default IngressClass was found, "+consequence, ingress.Ref)
	}
}
