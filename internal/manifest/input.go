package manifest

import (
	"cmp"
	"fmt"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// Input is what was read. It is an objects.Lookup.
type Input struct {
	*objects.Store
	Budgets []Budget
	// Skipped lists documents of a kind that is read, which could not be parsed.
	Skipped []Skipped
	// gaps holds the cause of the first of those for each kind and namespace.
	gaps  map[gap]string
	types objects.TypeList
}

// Skipped is a document that could not be parsed, such as a Helm template.
type Skipped struct {
	*Error
	// Kind is as the document spells it, without a group.
	Kind string
	// Namespace is empty if it could not be told.
	Namespace string
}

// Live implements objects.Lookup.
func (*Input) Live() bool { return false }

// Unreadable implements objects.Lookup.
func (in *Input) Unreadable(kind objects.Kind, namespace string) string {
	if len(in.Skipped) == 0 {
		return ""
	}
	name := in.types.Get(kind).Name
	return cmp.Or(in.gaps[gap{name, namespace}], in.gaps[gap{name, unknownNamespace}])
}

// gap is a kind in a namespace, or in any if that is empty.
type gap struct{ kind, namespace string }

const unknownNamespace = "?"

// take adds what a document held.
func (in *Input) take(d *parsed) {
	in.Budgets = append(in.Budgets, d.budgets...)
	for _, skipped := range d.skipped {
		in.skip(skipped)
	}
	for _, object := range d.objects {
		in.add(object)
	}
}

func (in *Input) skip(skipped Skipped) {
	in.Skipped = append(in.Skipped, skipped)
	for _, namespace := range []string{"", cmp.Or(skipped.Namespace, unknownNamespace)} {
		if key := (gap{skipped.Kind, namespace}); in.gaps[key] == "" {
			in.gaps[key] = skipped.Error.Error()
		}
	}
}

// add stores an object. Of two that differ under one name, as in a base and its
// overlay, nobody can tell which is applied, so the first is kept and marked.
func (in *Input) add(object objects.Object) {
	meta := object.Metadata()
	earlier := in.Get(meta.Ref)
	if earlier == nil {
		in.Put(object)
		return
	}
	if first := earlier.Metadata(); first.File.Digest != meta.File.Digest && first.Problem == "" {
		first.File.HasVariant = true
		first.Problem = fmt.Sprintf("it is defined in two ways, at %s:%d and %s:%d, and only the first was read",
			first.File.Path, first.File.Start, meta.File.Path, meta.File.Start)
	}
}
