package ownership

import (
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/clients"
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

// NewClaim returns the claim of a budget. The plan is nil for one that delivers nothing.
func NewClaim(budget *v1alpha1.TimeoutBudget, graph *chain.Graph, plan *clients.Plan) *Claim {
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

// DedupKey implements objects.Repeatable, since many budgets may name one shared workload.
func (c *Claim) DedupKey(key string) string {
	wanted := c.wanted(key)
	if len(wanted) == 0 { // Every budget that touches an object counts.
		return c.ID()
	}
	dedupKey := []string{c.Namespace}
	for _, want := range wanted {
		dedupKey = append(dedupKey, want.container, want.value)
	}
	return strings.Join(dedupKey, "\x00")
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

// FrozenOn returns an enforced budget that names a workload and has an error, so that what it wants is not known, or "".
func FrozenOn(lookup objects.Lookup, workload *objects.Workload) string {
	for _, claim := range objects.Find[*Claim](lookup, KindClaim, touchKey(workload.Ref)) {
		if claim.Enforced && claim.Frozen && MayReadWorkload(workload, claim.Namespace) {
			return claim.ID()
		}
	}
	return ""
}

// Conflict is another budget, or another entry of this one, that wants a variable.
type Conflict struct {
	Budget, Value string
}

// Entry is one entry of one budget.
type Entry struct{ Budget, Service string }

// Slot is one variable of one container.
type Slot struct {
	Workload        *objects.Workload
	Container, Name string
}

// Conflict returns the first but an entry who wants the slot, with any value but one.
func (s Slot) Conflict(lookup objects.Lookup, own Entry, except string) (Conflict, bool) {
	for _, claim := range objects.Find[*Claim](lookup, KindClaim, claimKey(s.Workload.Ref, s.Name)) {
		if value, wants := claim.Wants(s, own, except); wants {
			return Conflict{Budget: claim.ID(), Value: value}, true
		}
	}
	return Conflict{}, false
}

// Wants returns a value, other than one, that the claim wants for a slot and may write. One entry does not count.
func (c *Claim) Wants(slot Slot, own Entry, except string) (value string, wants bool) {
	for _, want := range c.wanted(claimKey(slot.Workload.Ref, slot.Name)) {
		if want.value == except || own == (Entry{Budget: c.ID(), Service: want.service}) {
			continue
		}
		containers := Candidates(slot.Workload, want.container)
		if len(containers) == 1 && containers[0].Name == slot.Container && MayWrite(&slot.Workload.Meta, c.Namespace, slot.Name) {
			return want.value, true
		}
	}
	return "", false
}

// WantedBy returns a budget that wants the slot, or "".
func (s Slot) WantedBy(lookup objects.Lookup) string {
	conflict, _ := s.Conflict(lookup, Entry{}, "")
	return conflict.Budget
}

// EnforcedClaim returns the claim of a budget in Enforce mode, or nil.
func EnforcedClaim(lookup objects.Lookup, budget string) *Claim {
	namespace, name := SplitBudgetID(budget)
	if claim := objects.Get[*Claim](lookup, KindClaim, namespace, name); claim != nil && claim.Enforced {
		return claim
	}
	return nil
}
