package ownership

import (
	"slices"
	"strings"
	"unicode"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/clients"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// Accepts reports whether an object has given its consent to the budgets of a
// namespace. Without it, creating a budget would grant the right to set any
// variable anywhere.
func Accepts(meta *objects.Meta, namespace string) bool {
	return lists(meta, v1alpha1.AcceptFromAnnotation, namespace)
}

// DeniesSecret reports whether a workload says that none of its Secrets sets a variable.
func DeniesSecret(meta *objects.Meta, variable string) bool {
	return lists(meta, v1alpha1.NotInSecretsAnnotation, variable)
}

// lists reports whether an annotation has a word among those that commas or spaces separate.
func lists(meta *objects.Meta, annotation, word string) bool {
	return slices.Contains(strings.FieldsFunc(meta.Annotations.Get(annotation), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }), word)
}

// MayReadWorkload reports whether a budget in a namespace may look at a workload at all.
func MayReadWorkload(workload *objects.Workload, namespace string) bool {
	return workload.Namespace == namespace || Accepts(&workload.Meta, namespace)
}

// MayWrite reports whether a budget in a namespace may set a variable of an object.
func MayWrite(meta *objects.Meta, namespace, variable string) bool {
	return meta.Namespace == namespace && strings.HasPrefix(variable, clients.Prefix) || Accepts(meta, namespace)
}
