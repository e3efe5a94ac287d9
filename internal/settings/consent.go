package settings

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// Accepts reports whether an object has given its consent to the budgets of a
// namespace. Without it, creating a budget would grant the right to set any
// variable anywhere.
func Accepts(meta *objects.Meta, namespace string) bool {
	return lists(meta, v1alpha1.AcceptFromAnnotation, namespace)
}

// lists reports whether an annotation has a word among those that commas or spaces separate.
func lists(meta *objects.Meta, annotation, word string) bool {
	return slices.Contains(strings.FieldsFunc(meta.Annotations.Get(annotation), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }), word)
}

// MayReadWorkload reports whether a budget in a namespace may look at a workload at all.
func MayReadWorkload(workload *objects.Workload, namespace string) bool {
	return workload.Namespace == namespace || Accepts(&workload.Meta, namespace)
}

// mayWrite reports whether a budget in a namespace may set a variable of an object.
func mayWrite(meta *objects.Meta, namespace, variable string) bool {
	return meta.Namespace == namespace && strings.HasPrefix(variable, Prefix) || Accepts(meta, namespace)
}

// HiddenWithoutConsent is the Value.Hidden of a variable that a budget may not read.
const HiddenWithoutConsent = "a place that is read only with consent"

var limitName = regexp.MustCompile(`(?i)time_?out|deadline|retry|tries|attempts`)

// mayRead reports whether a budget may learn what someone else has put in a variable.
// Otherwise, mapping HSM_PIN as a deadline would show the number in the budget's status.
// Whoever checks files can read them anyway.
func (s Site) mayRead(meta *objects.Meta, variable *Variable) bool {
	return !s.Lookup.Live() || !variable.NeedsConsent() || !variable.holdsOneNumber() ||
		limitName.MatchString(variable.Name) || Accepts(meta, s.Budget.Namespace)
}

// concealed returns the value with only its place left.
func (v Value) concealed() Value {
	if !v.Set || v.Hidden != "" {
		return v
	}
	return Value{Set: true, Hidden: HiddenWithoutConsent, Where: v.Where, At: v.At}
}

// mayShadowSecret reports whether a Secret in the container's envFrom may set a variable, for all
// that the workload says. Writing it would then take away the other settings that it holds.
func (h Host) mayShadowSecret(variable *Variable) bool {
	maySet := func(source objects.EnvSource) bool {
		return source.ConfigMap == "" && strings.HasPrefix(variable.Name, source.Prefix)
	}
	return variable.Shared && slices.ContainsFunc(h.Container.EnvFrom, maySet) && !h.deniesSecret(variable)
}

func (h Host) deniesSecret(variable *Variable) bool {
	return lists(&h.Workload.Meta, v1alpha1.NotInSecretsAnnotation, variable.Name)
}
