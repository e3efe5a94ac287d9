package reader

import (
	"strconv"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// Change is a chain.Source's Change.
type Change = func(to int64) chain.Advice

// Field is where a setting stands, or would stand.
type Field struct {
	Object objects.Ref
	// Parent is the path of the block that holds it, such as spec.http[0], and Name the rest.
	Parent, Name string
}

// Item returns an entry of a list, such as spec.http.
func Item(object objects.Ref, list string, index int) Field {
	return Field{Object: object, Parent: list + "[" + strconv.Itoa(index) + "]"}
}

// Spec returns an object's spec.
func Spec(object objects.Ref) Field { return Field{Object: object, Parent: "spec"} }

// SpecField returns a field of an object's spec.
func SpecField(object objects.Ref, name string) Field { return Spec(object).At(name) }

// Annotation returns one of an object's annotations.
func Annotation(object objects.Ref, key string) Field {
	return Field{Object: object, Parent: "metadata.annotations", Name: key}
}

// At returns a field of the same block.
func (f Field) At(name string) Field { return Field{Object: f.Object, Parent: f.Parent, Name: name} }

// Child returns a field inside this one.
func (f Field) Child(name string) Field { return f.At(f.Name + "." + name) }

func (f Field) path() string { return strings.TrimSuffix(f.Parent+"."+f.Name, ".") }

// Place returns where reports point.
func (f Field) Place() chain.Place { return f.Object.Field(f.path()) }

func (f Field) String() string { return f.Object.String() + " " + f.path() }

// Observed returns the source of a figure that the field holds.
func (f Field) Observed(change Change) chain.Source {
	return chain.Source{Evidence: chain.Configured, Text: f.String(), Change: change}
}

// ByDefault returns the source of a figure that nobody wrote.
func ByDefault(proxy string, change Change) chain.Source {
	return chain.Source{Evidence: chain.Default, Text: proxy + " default", Change: change}
}

// Condition returns one of the retry conditions that the field lists.
func (f Field) Condition(word string) *chain.Condition {
	return &chain.Condition{Source: f.Observed(nil), Remove: f.RemoveItem(word)}
}
