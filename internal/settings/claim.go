package settings

import (
	"cmp"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// KindClaim is the kind under which claims are stored and looked up.
const KindClaim objects.Kind = v1alpha1.Kind

// Claim is what a budget touches, and in Enforce mode what it wants written. Claims stand
// in the same store as other objects, so that budgets see each other, and wake each other.
type Claim struct {
	objects.Meta
	Enforced bool
	// Frozen is true for a budget with an error, which keeps what it has written.
	Frozen bool
	// wants is sorted by key.
	wants []want
	// touches holds the touchKey of each entry's Service and named workloads.
	touches []string
}

// want is a value for the variable of a workload that key names.
type want struct{ key, service, container, value string }

// BudgetID returns the name under which a budget is recorded.
func BudgetID(namespace, name string) string { return namespace + "/" + name }

// SplitBudgetID is the reverse of BudgetID.
func SplitBudgetID(id string) (namespace, name string) {
	namespace, name, _ = strings.Cut(id, "/")
	return namespace, name
}

// NewClaim returns the claim of a budget. The plan is nil for one that delivers nothing.
func NewClaim(budget *v1alpha1.TimeoutBudget, graph *chain.Graph, plan *Plan) *Claim {
	claim := &Claim{Enforced: budget.Spec.Mode == v1alpha1.ModeEnforce, Frozen: plan == nil}
	claim.Ref = objects.Ref{Kind: KindClaim, Namespace: budget.Namespace, Name: budget.Name}
	for i := range budget.Spec.Chain {
		entry := &budget.Spec.Chain[i]
		claim.touches = append(claim.touches, touchKey(ServiceRef(budget.Namespace, entry)))
		for _, reference := range entry.Workloads {
			claim.touches = append(claim.touches, touchKey(WorkloadRef(budget.Namespace, entry, reference)))
		}
	}
	if claim.Frozen {
		return claim
	}
	for _, service := range graph.Services {
		if InjectOf(service) != v1alpha1.InjectEnv {
			continue
		}
		for _, reference := range service.Spec.Workloads {
			workload := WorkloadRef(budget.Namespace, service.Spec, reference)
			for _, variable := range plan.Variables[service.Index] {
				claim.wants = append(claim.wants, want{claimKey(workload, variable.Name), service.Name, string(reference.Container), variable.Value})
			}
		}
	}
	slices.SortStableFunc(claim.wants, func(a, b want) int { return strings.Compare(a.key, b.key) })
	return claim
}

// ID returns the name under which the budget is recorded.
func (c *Claim) ID() string { return BudgetID(c.Namespace, c.Name) }

// Keys implements objects.Object.
func (c *Claim) Keys() []string {
	keys := slices.Clone(c.touches)
	for _, want := range c.wants {
		keys = append(keys, want.key)
	}
	return keys
}

// Gist implements objects.Repeatable, since many budgets may name one shared workload.
func (c *Claim) Gist(key string) string {
	wanted := c.wanted(key)
	if len(wanted) == 0 { // Every budget that touches an object counts.
		return c.ID()
	}
	gist := []string{c.Namespace}
	for _, want := range wanted {
		gist = append(gist, want.container, want.value)
	}
	return strings.Join(gist, "\x00")
}

func (c *Claim) wanted(key string) []want {
	start, _ := slices.BinarySearchFunc(c.wants, key, func(w want, key string) int { return strings.Compare(w.key, key) })
	end := start
	for end < len(c.wants) && c.wants[end].key == key {
		end++
	}
	return c.wants[start:end]
}

func claimKey(workload objects.Ref, variable string) string {
	return string(workload.Kind) + " " + workload.Namespace + "/" + workload.Name + " " + variable
}

func touchKey(ref objects.Ref) string { return ref.String() }

// ClaimsOn returns the claims of the budgets that may read a workload, and that name it or a Service that selects it.
func ClaimsOn(lookup objects.Lookup, workload *objects.Workload) []*Claim {
	claims := objects.Find[*Claim](lookup, KindClaim, touchKey(workload.Ref))
	for _, key := range objects.SelectorKeys(workload.Namespace, workload.Pod.Labels) {
		for _, service := range objects.Find[*objects.Service](lookup, objects.KindService, key) {
			if workload.Pod.Labels.Contains(service.Selector) {
				claims = append(claims, objects.Find[*Claim](lookup, KindClaim, touchKey(service.Ref))...)
			}
		}
	}
	return slices.DeleteFunc(claims, func(claim *Claim) bool { return !MayReadWorkload(workload, claim.Namespace) })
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

// Rival is another budget, or another entry of this one, that wants a variable.
type Rival struct {
	Budget, Value string
}

// rival returns the first who wants a variable of the target with any value but one.
func (t *Target) rival(name, except string) (Rival, bool) {
	for _, claim := range objects.Find[*Claim](t.env.lookup, KindClaim, claimKey(t.Workload.Ref, name)) {
		if value, wants := t.wantedBy(claim, name, except); wants {
			return Rival{Budget: claim.ID(), Value: value}, true
		}
	}
	return Rival{}, false
}

// wantedBy returns a value, other than one, that a claim wants for a variable of
// the target and may write. The target's own entry does not count.
func (t *Target) wantedBy(claim *Claim, name, except string) (value string, wants bool) {
	for _, want := range claim.wanted(claimKey(t.Workload.Ref, name)) {
		isOwn := want.service == t.Service.Name && claim.ID() == t.budget
		if want.value != except && !isOwn && claim.mayWrite(want, t.Workload, t.Container, name) {
			return want.value, true
		}
	}
	return "", false
}

func (c *Claim) mayWrite(want want, workload *objects.Workload, container, name string) bool {
	containers := Candidates(workload, want.container)
	return len(containers) == 1 && containers[0].Name == container && mayWrite(&workload.Meta, c.Namespace, name)
}

// wantedByAny returns a budget that wants a variable of a container, or "".
func wantedByAny(lookup objects.Lookup, host Host, name string) (budget string) {
	key := claimKey(host.Workload.Ref, name)
	for _, claim := range objects.Find[*Claim](lookup, KindClaim, key) {
		if slices.ContainsFunc(claim.wanted(key), func(w want) bool { return claim.mayWrite(w, host.Workload, host.Container.Name, name) }) {
			return claim.ID()
		}
	}
	return ""
}

// enforcedClaim returns the claim of a budget in Enforce mode, or nil.
func enforcedClaim(lookup objects.Lookup, budget string) *Claim {
	namespace, name := SplitBudgetID(budget)
	if claim := objects.Get[*Claim](lookup, KindClaim, namespace, name); claim != nil && claim.Enforced {
		return claim
	}
	return nil
}
