package settings

import (
	"maps"
	"slices"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// Target is a container that runs a service.
type Target struct {
	Service *chain.Service
	// Workload has the pod template, and Runner the pods. They differ where an Argo Rollout borrows a template.
	Workload, Runner *objects.Workload
	Container        string
	// Inject is None for a workload that is only read.
	Inject v1alpha1.Inject
	// ConfigMap is what delivers the settings, with inject: ConfigMap.
	ConfigMap *ConfigMapTarget
	Settings  []Setting
	// Undeclared holds the TB_ variables of its calls that it has, and the budget has no value for.
	Undeclared []Setting
	// Blind says why nothing may be written, if ConfigMaps cannot be read.
	Blind string

	budget, namespace string
	env               environment
	record            *Record
}

// Obsolete returns the variables that this budget wrote into the container and
// should take away: those no longer declared, and those that would shadow someone else's.
func (t *Target) Obsolete() (names []string) {
	for _, delivery := range t.record.Deliveries {
		if delivery.Budget != t.budget || delivery.Container != t.Container || t.Inject == v1alpha1.InjectNone {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(delivery.Values)) {
			if t.isObsolete(delivery, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (t *Target) isObsolete(delivery *Delivery, name string) bool {
	entry, _ := t.env.container.Variable(name)
	if entry == nil || !mayWrite(&t.Workload.Meta, t.namespace, name) || t.env.container.Expands(name) {
		return false
	}
	if owner, _ := t.record.Owner(t.Workload, t.Container, entry); owner != delivery {
		return false
	}
	if i := slices.IndexFunc(t.Settings, func(s Setting) bool { return s.Name == name }); i >= 0 && t.ConfigMap == nil {
		return t.Settings[i].State == Foreign
	}
	_, wanted := t.rival(name, "")
	// Until the ConfigMap is referenced, the variables are all that the pods have.
	return !wanted && (t.ConfigMap == nil || t.References())
}

// References reports whether the container takes anything from the service's ConfigMap.
func (t *Target) References() bool {
	return t.ConfigMap != nil && slices.ContainsFunc(t.Settings, func(s Setting) bool { return t.env.takes(t.ConfigMap.Name, s.Variable) })
}

// Writable reports whether the budget delivers to the target, or would in Enforce mode.
func (t *Target) Writable() bool { return t.Inject != v1alpha1.InjectNone }

// Has reports whether the container has every variable of a call with the wanted
// value. For the call from outside, those are the service's own.
func (t *Target) Has(call *chain.Call) bool {
	if call.From == nil {
		call = nil
	}
	return !slices.ContainsFunc(t.Settings, func(s Setting) bool {
		return s.serving(call) != nil && (!s.Present.Set || s.Present.Hidden != "" || !s.SatisfiedBy(s.Present.Text))
	})
}

// LacksLimits reports whether the container has no value at all for a limit that the budget is to write.
func (t *Target) LacksLimits() bool {
	return t.Writable() && slices.ContainsFunc(t.Settings, func(s Setting) bool { return s.State == Pending && !s.Present.Set && s.format != nil })
}
