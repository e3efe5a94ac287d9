package settings

import (
	"regexp"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/clients"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/ownership"
	"timeoutbudget.dev/timeoutbudget/internal/podenv"
)

// guard keeps a variable from being shown, or newly written, where that would do harm.
// What goes through a ConfigMap has been guarded there.
func (s Site) guard(setting Setting, host WorkloadContainer, direct bool) Setting {
	setting.stays = s.AsFound
	if host.deniesSecret(setting.Variable) && setting.Present.MayBeSetBy == podenv.Secret {
		setting.Present.MayBeSetBy = ""
	}
	isNew := direct && !setting.Present.Set && setting.State != Foreign
	switch {
	case setting.State == Foreign && !s.mayRead(&host.Workload.Meta, setting.Variable):
		setting.Present = concealed(setting.Present)
	case isNew && slices.Contains(s.Unusable, setting.Variable):
		setting.State = Unusable
	case isNew && setting.State == Pending && host.mayShadowSecret(setting.Variable):
		setting.State = MayShadowSecret
	}
	return setting
}

// HiddenWithoutConsent is the Value.Hidden of a variable that a budget may not read.
const HiddenWithoutConsent = "a place that is read only with consent"

var limitName = regexp.MustCompile(`(?i)time_?out|deadline|retry|tries|attempts`)

// mayRead reports whether a budget may learn what someone else has put in a variable.
// Otherwise, mapping HSM_PIN as a deadline would show the number in the budget's status.
// Whoever checks files can read them anyway.
func (s Site) mayRead(meta *objects.Meta, variable *clients.Variable) bool {
	return !s.Lookup.Live() || !variable.NeedsConsent() || !variable.HoldsOneNumber() ||
		limitName.MatchString(variable.Name) || ownership.Accepts(meta, s.Budget.Namespace)
}

// concealed returns the value with only its place left.
func concealed(v podenv.Value) podenv.Value {
	if !v.Set || v.Hidden != "" {
		return v
	}
	return podenv.Value{Set: true, Hidden: HiddenWithoutConsent, Where: v.Where, At: v.At}
}

// mayShadowSecret reports whether a Secret in the container's envFrom may set a variable, for all
// that the workload says. Writing it would then take away the other settings that it holds.
func (h WorkloadContainer) mayShadowSecret(variable *clients.Variable) bool {
	maySet := func(source objects.EnvSource) bool {
		return source.ConfigMap == "" && strings.HasPrefix(variable.Name, source.Prefix)
	}
	return variable.Shared && slices.ContainsFunc(h.Container.EnvFrom, maySet) && !h.deniesSecret(variable)
}

func (h WorkloadContainer) deniesSecret(variable *clients.Variable) bool {
	return ownership.DeniesSecret(&h.Workload.Meta, variable.Name)
}
