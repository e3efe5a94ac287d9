package discover

import (
	"fmt"
	"slices"

	"timeoutbudget.dev/timeoutbudget/internal/address"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/all"
)

// configMapSearch is a ConfigMap that workloads read as a whole. Each is searched once.
type configMapSearch struct {
	objects.Ref
	found bool
	calls []call
	// readers counts the applications that read it. Where there are several,
	// nothing shows which of them uses which address.
	readers int
}

// findCalls searches the wanted services and all that they call. It leaves the
// others alone, since in a cluster each ConfigMap costs a request.
func (s *system) findCalls(wanted []*service) {
	s.countReaders()
	searched := map[*service]bool{}
	for queue := slices.Clone(wanted); len(queue) > 0; queue = queue[1:] {
		caller := queue[0]
		if searched[caller] {
			continue
		}
		searched[caller] = true
		seen := map[*service]bool{caller: true}
		for _, workload := range caller.workloads {
			for _, found := range s.callsOf(caller, workload) {
				// Another Service for the same pods, such as a headless one, is the caller itself.
				if !seen[found.to] && !slices.Contains(found.to.workloads, workload) {
					caller.calls = append(caller.calls, found)
					seen[found.to] = true
					found.to.called = true
					queue = append(queue, found.to)
				}
			}
		}
	}
}

// countReaders counts the workloads behind one Service, such as its versions, as one reader.
func (s *system) countReaders() {
	application := map[*objects.Workload]objects.Ref{}
	for _, service := range slices.Backward(s.ordered) {
		for _, workload := range service.workloads {
			application[workload] = service.Ref
		}
	}
	counted := map[[2]objects.Ref]bool{}
	for _, kind := range objects.WorkloadKinds {
		for _, object := range s.source.All(kind) {
			workload, _ := object.(*objects.Workload)
			reader, served := application[workload]
			if !served {
				reader = workload.Ref
			}
			for _, ref := range configMapsReadWhole(workload) {
				if s.configMaps[ref] == nil {
					s.configMaps[ref] = &configMapSearch{Ref: ref}
				}
				if pair := [2]objects.Ref{ref, reader}; !counted[pair] {
					counted[pair] = true
					s.configMaps[ref].readers++
				}
			}
		}
	}
}

// configMapsReadWhole returns those that a workload takes by envFrom, or mounts.
func configMapsReadWhole(workload *objects.Workload) (refs []objects.Ref) {
	names := slices.Clone(workload.Pod.Mounted)
	for _, container := range workload.Pod.Containers {
		for _, from := range container.EnvFrom {
			if from.ConfigMap != "" {
				names = append(names, from.ConfigMap)
			}
		}
	}
	for _, name := range names {
		refs = append(refs, objects.Ref{Kind: objects.KindConfigMap, Namespace: workload.Namespace, Name: name})
	}
	return refs
}

func (s *system) callsOf(caller *service, workload *objects.Workload) (calls []call) {
	for i := range workload.Pod.Containers {
		// A sidecar holds the address of its control plane.
		if container := &workload.Pod.Containers[i]; !all.Proxies.IsSidecar(container.Name) {
			inArguments := s.withEvidence(s.finder(workload.Namespace).InArguments(container.Args), "an argument of container %s in %s", container.Name, workload.Ref)
			calls = slices.Concat(calls, s.inVariables(caller, workload, container), inArguments)
		}
	}
	for _, ref := range configMapsReadWhole(workload) {
		switch search := s.searchConfigMap(ref); {
		case !search.found:
			caller.missing = appendNew(caller.missing, ref)
		case search.readers == 1:
			calls = append(calls, search.calls...)
		case len(search.calls) > 0:
			caller.shared = appendNew(caller.shared, search)
		}
	}
	return calls
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// finder takes a name that can be nothing but a Service for one, even if that is not in the input.
func (s *system) finder(namespace string) address.Finder {
	return address.Finder{Namespace: namespace, Exists: func(ref objects.Ref, certain bool) bool {
		return s.services[ref] != nil || certain && s.named(ref) != nil
	}}
}

func (s *system) withEvidence(addresses []address.Address, format string, args ...any) (calls []call) {
	for _, found := range addresses {
		calls = append(calls, call{to: s.services[found.Service], port: found.Port, tcp: found.TCP, evidence: fmt.Sprintf(format, args...)})
	}
	return calls
}

func (s *system) inVariables(caller *service, workload *objects.Workload, container *objects.Container) (calls []call) {
	for _, variable := range container.Env {
		value := variable.Value
		if from := variable.From; from != nil && from.ConfigMap != "" {
			// Picking one key shows which address is used, however many share the ConfigMap.
			ref := objects.Ref{Kind: objects.KindConfigMap, Namespace: workload.Namespace, Name: from.ConfigMap}
			if configMap, found := s.source.Get(ref).(*objects.ConfigMap); found {
				value = configMap.Data.Get(from.Key)
			} else {
				caller.missing = appendNew(caller.missing, ref)
			}
		}
		calls = append(calls, s.withEvidence(s.finder(workload.Namespace).InSetting(variable.Name, value), "variable %s of %s", variable.Name, workload.Ref)...)
	}
	return calls
}

func (s *system) searchConfigMap(ref objects.Ref) *configMapSearch {
	search := s.configMaps[ref]
	if search.found {
		return search
	}
	configMap, found := s.source.Get(ref).(*objects.ConfigMap)
	if !found {
		return search
	}
	search.found = true
	seen := map[*service]bool{}
	for key, text := range configMap.Data.All() {
		for _, one := range s.withEvidence(s.finder(ref.Namespace).InData(key, text), "key %s of %s", key, ref) {
			if !seen[one.to] {
				search.calls = append(search.calls, one)
				seen[one.to] = true
			}
		}
	}
	return search
}
