package evaluate

import (
	"fmt"
	"slices"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/diag"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/all"
)

// noteUnmatched reports the entries that stand for nothing, in an input that has Services.
// It comes after the proxies are read, since a route to an entry shows that its name is right.
func (o *observer) noteUnmatched(endpoints []*proxy.Endpoint, proxies map[*chain.Call][]chain.Hop) {
	for i, service := range o.Services {
		end := endpoints[i]
		if needsNoMatch(service, end) || !all.Proxies.LacksService(o.lookup, end) || isRouted(service, proxies) || o.hasNamesake(end) || o.isExplained(service) {
			continue
		}
		message := fmt.Sprintf("%s matches no Service or workload in namespace %s, so nothing about it was read", service.Name, end.Namespace)
		fix := "correct its name, or set its service or workloads; if it runs elsewhere, set external: true, or protocol: TCP for a database"
		if o.mayList(end.Namespace) {
			if nearest := objects.NearestService(o.lookup, end.Namespace, end.Name); nearest != nil {
				message += ". The nearest name is " + nearest.Name
				fix = fmt.Sprintf("if %s is meant, rename the entry or set its service.name to %s; if it runs elsewhere, set external: true", nearest.Ref, nearest.Name)
			}
		}
		o.note(diag.NotFound, service, message, fix, service.Field("name"))
	}
}

// needsNoMatch is true of an entry that has its Service, or may lack one. Workloads that it names are reported on their own.
func needsNoMatch(service *chain.Service, end *proxy.Endpoint) bool {
	isTCP := end.Protocol == v1alpha1.ProtocolTCP ||
		slices.ContainsFunc(service.Callers, func(call *chain.Call) bool { return call.Spec.Client == v1alpha1.ClientPostgres })
	return end.Service != nil || end.External || isTCP && len(service.Calls) == 0 || len(service.Spec.Workloads) > 0
}

// mayList reports whether the budget may be told of a namespace's objects that it has not named.
func (o *observer) mayList(namespace string) bool {
	return namespace == o.result.Budget.Namespace || !o.lookup.Live()
}

// hasNamesake reports whether a workload has an endpoint's name, or an ExternalName Service leads to it.
func (o *observer) hasNamesake(end *proxy.Endpoint) bool {
	if len(o.lookup.Find(objects.KindService, objects.BackendKey(end.Namespace, end.Name))) > 0 {
		return true
	}
	return o.mayList(end.Namespace) && slices.ContainsFunc(objects.WorkloadKinds, func(kind objects.Kind) bool {
		return o.lookup.Get(objects.Ref{Kind: kind, Namespace: end.Namespace, Name: end.Name}) != nil
	})
}

// isExplained reports whether a note already says why an entry has no Service.
func (o *observer) isExplained(service *chain.Service) bool {
	return slices.ContainsFunc(o.Notes, func(note diag.Note) bool {
		return note.Service == service.Name && (note.Cause == diag.NotFound || note.Cause == diag.Unreadable || note.Cause == diag.Unsupported)
	})
}

// isRouted reports whether a gateway leads to a service, or a mesh has a setting for it. A mesh's defaults apply to any name.
func isRouted(service *chain.Service, proxies map[*chain.Call][]chain.Hop) bool {
	return slices.ContainsFunc(service.Callers, func(call *chain.Call) bool {
		return slices.ContainsFunc(slices.Concat(proxies[call]...), func(layer *chain.Layer) bool {
			return call.From == nil || len(configured(layer)) > 0
		})
	})
}
