package ownership

import (
	"cmp"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/podenv"
)

// BudgetID returns the name under which a budget is recorded.
func BudgetID(namespace, name string) string { return namespace + "/" + name }

// SplitBudgetID is the reverse of BudgetID.
func SplitBudgetID(id string) (namespace, name string) {
	namespace, name, _ = strings.Cut(id, "/")
	return namespace, name
}

// InjectOf returns how a service's settings are delivered.
func InjectOf(service *chain.Service) v1alpha1.Inject {
	return cmp.Or(service.Spec.Inject, v1alpha1.InjectEnv)
}

// WorkloadRef returns the workload that a reference names, with its defaults filled in.
func WorkloadRef(namespace string, entry *v1alpha1.Entry, reference v1alpha1.WorkloadReference) objects.Ref {
	return objects.Ref{
		Kind:      cmp.Or(objects.Kind(reference.Kind), objects.KindDeployment),
		Namespace: cmp.Or(string(reference.Namespace), namespace),
		Name:      cmp.Or(string(reference.Name), string(entry.Name)),
	}
}

// ServiceRef returns the Service that an entry's callers address, with its defaults filled in.
func ServiceRef(namespace string, entry *v1alpha1.Entry) objects.Ref {
	ref := objects.Ref{Kind: objects.KindService, Namespace: namespace, Name: string(entry.Name)}
	if len(entry.Workloads) > 0 {
		ref.Namespace = cmp.Or(string(entry.Workloads[0].Namespace), ref.Namespace)
	}
	if named := entry.Service; named != nil {
		ref.Namespace = cmp.Or(string(named.Namespace), ref.Namespace)
		ref.Name = cmp.Or(string(named.Name), ref.Name)
	}
	return ref
}

// Candidates returns the containers of a workload that a name, or the lack of one, can mean.
// The one that has had values delivered is still meant after a sidecar has joined it.
func Candidates(workload *objects.Workload, name string) []*objects.Container {
	candidates := podenv.Candidates(&workload.Pod, name)
	if len(candidates) < 2 {
		return candidates
	}
	record := ReadRecord(&workload.Meta)
	recorded := slices.DeleteFunc(slices.Clone(candidates), func(container *objects.Container) bool {
		return !slices.ContainsFunc(record.Deliveries, func(d *Delivery) bool { return d.Container == container.Name })
	})
	if len(recorded) == 1 {
		return recorded
	}
	return candidates
}
