// Package discover drafts budgets from what manifests show of a system: where
// requests enter, and which Services each workload has the address of.
package discover

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"timeoutbudget.dev/timeoutbudget/internal/address"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/all"
)

// Source is a Lookup that can also list.
type Source interface {
	objects.Lookup
	// All returns every object of a kind.
	All(kind objects.Kind) []objects.Object
}

// Options says what to draft.
type Options struct {
	Budget chain.Millis
	// Namespace, if set, is the only one whose entry points get a draft.
	Namespace string
	Proxy     proxy.Options
}

// service is a Service, and what is known of its calls.
type service struct {
	objects.Ref
	// object is nil for one that only a route or an address names.
	object    *objects.Service
	workloads []*objects.Workload
	// routes lead to it from outside.
	routes []objects.Ref
	calls  []call
	// shared holds ConfigMaps of addresses that other services read too.
	shared []*configMapSearch
	// missing names ConfigMaps that it reads and that were not found.
	missing []objects.Ref
	called  bool
}

// call is an address of one service in the settings of another.
type call struct {
	to *service
	// port is 0 if none is given, and tcp true for a database or a broker.
	port int32
	tcp  bool
	// evidence says where the address stands, without the value itself.
	evidence string
}

// system is every service, with the calls between them.
type system struct {
	source   Source
	services map[objects.Ref]*service
	// ordered is by namespace and name, so that equal input gives equal drafts.
	ordered    []*service
	configMaps map[objects.Ref]*configMapSearch
}

// Discover returns one draft for each entry point.
func Discover(source Source, options Options) *Result {
	s := &system{source: source, services: map[objects.Ref]*service{}, configMaps: map[objects.Ref]*configMapSearch{}}
	for _, object := range source.All(objects.KindService) {
		if found, ok := object.(*objects.Service); ok && !address.IsInfrastructure(found.Ref, found.Selector) {
			s.add(found.Ref, found)
		}
	}
	for _, entrance := range all.Proxies.Entrances(source, source.All) {
		if entered := s.named(entrance.Service); entered != nil {
			entered.routes = append(entered.routes, entrance.Route)
		}
	}
	slices.SortFunc(s.ordered, func(a, b *service) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	wanted := slices.DeleteFunc(slices.Clone(s.ordered), func(candidate *service) bool {
		return options.Namespace != "" && candidate.Namespace != options.Namespace
	})
	s.findCalls(wanted)
	result := s.draftAll(wanted, options)
	for _, t := range all.Proxies.Types {
		if reason := source.Unreadable(t.Kind, options.Namespace); reason != "" {
			result.Unreadable = appendNew(result.Unreadable, reason)
		}
	}
	return result
}

// add returns the new service, or nil if a budget could not name it.
func (s *system) add(ref objects.Ref, object *objects.Service) *service {
	if len(validation.IsDNS1123Label(ref.Name))+len(validation.IsDNS1123Label(ref.Namespace)) > 0 {
		return nil
	}
	added := &service{Ref: ref, object: object}
	if object != nil {
		added.workloads = objects.Selected(s.source, ref.Namespace, object.Selector)
	}
	s.services[ref] = added
	s.ordered = append(s.ordered, added)
	return added
}

// named returns a service that is known to be meant, even if its Service is not
// in the input. It returns nil for infrastructure.
func (s *system) named(ref objects.Ref) *service {
	if known := s.services[ref]; known != nil || s.source.Get(ref) != nil || address.IsInfrastructure(ref, nil) {
		return known
	}
	return s.add(ref, nil)
}

// draftAll starts from routes and exposed Services, then from the callers that
// those leave out: first the ones that nobody calls, last those within a cycle.
func (s *system) draftAll(wanted []*service, options Options) *Result {
	result := &Result{}
	covered := map[*service]bool{}
	for _, isEntry := range []func(*service) bool{
		func(c *service) bool { return len(c.routes) > 0 || c.object != nil && c.object.Exposed },
		func(c *service) bool { return !covered[c] && !c.called && len(c.calls) > 0 },
		func(c *service) bool { return !covered[c] && len(c.calls) > 0 },
	} {
		for _, candidate := range wanted {
			if !isEntry(candidate) {
				continue
			}
			draft := newDraft(candidate, options.Budget)
			draft.fitToProxies(s.source, options.Proxy)
			result.drafts = append(result.drafts, draft)
			for _, entry := range draft.entries {
				covered[entry.service] = true
			}
		}
	}
	result.leftOut = slices.DeleteFunc(wanted, func(candidate *service) bool { return covered[candidate] })
	return result
}
