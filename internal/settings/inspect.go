package settings

import (
	"cmp"
	"slices"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// Site is a service of a budget, with its variables.
type Site struct {
	Lookup    objects.Lookup
	Budget    *v1alpha1.TimeoutBudget
	Service   *chain.Service
	Variables []*Variable
	// Unusable holds those of Variables that would break the application.
	Unusable []*Variable
	// AsFound is true if no value is taken to be in force before it has been written.
	AsFound bool
}

// Host is a container that runs a service.
type Host struct {
	Workload  *objects.Workload
	Container *objects.Container
}

func (h Host) environment(lookup objects.Lookup) environment {
	return environment{lookup: lookup, owner: h.Workload.Ref, pod: &h.Workload.Pod, container: h.Container}
}

// Inspect compares a container's variables with those that it should have.
func (s Site) Inspect(host Host, inject v1alpha1.Inject, configMap *ConfigMapTarget) *Target {
	workload, container := host.Workload, host.Container
	t := &Target{
		Service: s.Service, Workload: workload, Runner: workload.Runner(s.Lookup), Container: container.Name, Inject: inject, ConfigMap: configMap,
		budget: BudgetID(s.Budget.Namespace, s.Budget.Name), namespace: s.Budget.Namespace,
		env:    host.environment(s.Lookup),
		record: ReadRecord(&workload.Meta),
	}
	t.record.followRename(&workload.Pod, t.budget, container.Name)
	t.Blind = t.env.blind()
	t.Settings = make([]Setting, len(s.Variables))
	for i, variable := range s.Variables {
		t.Settings[i] = s.guard(t.inspect(variable), host, t.ConfigMap == nil)
	}
	t.inspectUndeclared(&s.Budget.Spec, s.AsFound)
	return t
}

// guard keeps a variable from being shown, or newly written, where that would do harm.
// What goes through a ConfigMap has been guarded there.
func (s Site) guard(setting Setting, host Host, direct bool) Setting {
	setting.stays = s.AsFound
	if host.deniesSecret(setting.Variable) && setting.Present.Doubt == doubtOfSecret {
		setting.Present.Doubt = ""
	}
	isNew := direct && !setting.Present.Set && setting.State != Foreign
	switch {
	case setting.State == Foreign && !s.mayRead(&host.Workload.Meta, setting.Variable):
		setting.Present = setting.Present.concealed()
	case isNew && slices.Contains(s.Unusable, setting.Variable):
		setting.State = Unusable
	case isNew && setting.State == Pending && host.mayShadowSecret(setting.Variable):
		setting.State = MayShadowSecret
	}
	return setting
}

func (t *Target) inspect(variable *Variable) Setting {
	setting := Setting{Variable: variable}
	direct, entry := t.env.direct(variable.Name)
	if entry != nil && entry.From != nil && t.ConfigMap != nil && entry.From.ConfigMap == t.ConfigMap.Name && entry.From.Key == entry.Name {
		return t.ConfigMap.setting(variable)
	}
	var owner *Delivery
	if entry != nil {
		var free bool
		if owner, free = t.record.Owner(t.Workload, t.Container, entry); owner == nil && !free {
			setting.State, setting.Present = Foreign, direct
			setting.SetBy = cmp.Or(entry.Manager, t.record.declarer(t.Workload, entry).Manager())
			return setting
		}
	}
	if t.ConfigMap != nil {
		return t.throughConfigMap(variable, direct, owner)
	}
	setting.Present = t.env.inherited(variable.Name, "")
	if setting.Present.Set && !isManaged(setting.Present.ConfigMap) {
		setting.State = Foreign
		return setting
	}
	if direct.Text != "" {
		setting.Present = direct
	}
	if t.Inject == v1alpha1.InjectNone {
		return t.observe(setting, owner)
	}
	return t.decide(setting, owner)
}

// throughConfigMap judges a variable that the service's ConfigMap delivers. The
// order of envFrom is Git's to choose, so whatever comes later is in force.
func (t *Target) throughConfigMap(variable *Variable, direct Value, owner *Delivery) Setting {
	if owner != nil && owner.Budget != t.budget {
		return t.observe(Setting{Variable: variable, Present: direct}, owner)
	}
	setting, env := t.ConfigMap.setting(variable), t.env
	delivers := env.takes(t.ConfigMap.Name, variable) && (setting.Present.Set || setting.State == Pending && t.ConfigMap.Blocked == "")
	if delivers && !setting.withheld {
		env = env.after(t.ConfigMap.Name)
	}
	other := env.inherited(variable.Name, t.ConfigMap.Name)
	switch {
	case other.Set:
		return t.observe(Setting{Variable: variable, Present: other}, ReadRecord(&other.ConfigMap.Meta).holder("", other.Key))
	case setting.State != Refused && setting.State != MayShadowSecret && setting.State != Unusable && (!delivers || setting.withheld):
		return Setting{Variable: variable, State: Unreached}
	default:
		setting.Present.Doubt = other.Doubt
		return setting
	}
}

// observe judges a variable that this budget does not write: whatever it holds is in force.
func (t *Target) observe(setting Setting, owner *Delivery) Setting {
	if setting.Present.Set {
		setting.State = Foreign
	}
	if owner != nil {
		setting.SetBy = "budget " + owner.Budget
	}
	return setting
}

// decide judges a variable that is ours, another budget's, or nobody's.
func (t *Target) decide(setting Setting, owner *Delivery) Setting {
	rival, contested := t.rival(setting.Name, setting.Value)
	// Budgets that agree must not take the record from each other in turn.
	ownerKeeps := owner != nil && owner.Budget == t.budget
	if owner != nil && !ownerKeeps {
		switch claim := enforcedClaim(t.env.lookup, owner.Budget); {
		case claim == nil:
		case !claim.Frozen:
			_, ownerKeeps = t.wantedBy(claim, setting.Name, "")
		case !contested:
			rival = Rival{Budget: owner.Budget, Value: owner.Values[setting.Name]}
			ownerKeeps, contested = true, rival.Value != setting.Value
		}
	}
	delivered := owner != nil && setting.Present.ConfigMap == nil && setting.Present.Text == setting.Value
	allowed := mayWrite(&t.Workload.Meta, t.namespace, setting.Name)
	switch {
	case contested:
		setting.State, setting.Rival = Contested, rival
	case delivered:
		setting.State, setting.claim = Current, allowed && (!ownerKeeps || owner.Values[setting.Name] != setting.Value)
	case !allowed:
		setting.State = Refused
	}
	return setting
}
