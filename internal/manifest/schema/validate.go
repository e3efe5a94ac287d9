package schema

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"timeoutbudget.dev/timeoutbudget/internal/manifest/yamlnode"
)

// validator checks a budget's tree against the schema.
type validator struct{ faults []yamlnode.Fault }

// Validate returns what the API server would refuse in a budget, apart from its metadata and status.
func Validate(root *yaml.Node) []yamlnode.Fault {
	var v validator
	v.object(root, budgetSchema(), nil)
	return v.faults
}

func (v *validator) fail(line int, path *field.Path, cause string) {
	if path != nil {
		cause = path.String() + ": " + cause
	}
	v.faults = append(v.faults, yamlnode.Fault{Line: line, Cause: cause})
}

func (v *validator) value(node *yaml.Node, s *schema, path *field.Path, line int) {
	found := len(v.faults)
	switch actual := yamlnode.TypeOf(node); {
	case s.IntOrString && actual != yamlnode.Object && actual != yamlnode.Array:
	case s.IntOrString:
		v.fail(line, path, "must be a value such as 20s, not "+typeNames[actual])
	case actual != s.Type:
		v.fail(line, path, wrongType(node, actual, s.Type))
	case actual == yamlnode.Object:
		v.object(node, s, path)
	case actual == yamlnode.Array:
		v.array(node, s, path, line)
	}
	if len(v.faults) > found {
		return
	}
	// The rules come first, because their messages say more than a pattern does.
	for _, rule := range s.Validations {
		if !celRules[rule.Message](node) {
			v.fail(line, path, strings.TrimSpace(quoted(node)+" "+rule.Message))
			return
		}
	}
	if node.Kind == yaml.ScalarNode {
		if cause := s.checkScalar(node); cause != "" {
			v.fail(line, path, quoted(node)+" "+cause)
		}
	}
}

func (v *validator) object(node *yaml.Node, s *schema, path *field.Path) {
	var meant []string
	for key, value := range yamlnode.Fields(node) {
		property := s.Properties[key.Value]
		switch {
		case property == nil:
			cause := "unknown field " + quoted(key)
			if near := nearest(key.Value, slices.Sorted(maps.Keys(s.Properties))); near != "" {
				cause += fmt.Sprintf(": did you mean %q?", near)
				meant = append(meant, near)
			}
			v.fail(key.Line, path, cause)
		case yamlnode.TypeOf(value) == yamlnode.Null: // The API server drops these.
		case path == nil && (key.Value == "metadata" || key.Value == "status"): // Decoding checks these.
		default:
			v.value(value, property, path.Child(key.Value), key.Line)
		}
	}
	for _, name := range s.Required {
		if yamlnode.Child(node, name) == nil && !slices.Contains(meant, name) {
			v.fail(node.Line, path.Child(name), "is required")
		}
	}
}

func (v *validator) array(node *yaml.Node, s *schema, path *field.Path, line int) {
	if allowed := outside(int64(len(node.Content)), cmp.Or(s.MinItems, new(int64)), s.MaxItems, "%d to %d"); allowed != "" {
		v.fail(line, path, fmt.Sprintf("has %d items, and must have %s", len(node.Content), allowed))
		return
	}
	for i, item := range node.Content {
		v.value(yamlnode.Resolve(item), s.Items, path.Index(i), item.Line)
	}
}

// checkScalar says what is wrong with a scalar of the right type, if anything is.
func (s *schema) checkScalar(node *yaml.Node) string {
	kind, value := yamlnode.Scalar(node)
	if kind == yamlnode.Integer {
		number, _ := strconv.ParseInt(value, 10, 64)
		if allowed := outside(number, s.Minimum, s.Maximum, "from %d to %d"); allowed != "" {
			return "must be " + allowed
		}
	}
	if kind != yamlnode.String {
		return ""
	}
	switch length := utf8.RuneCountInString(value); {
	case len(s.Enum) > 0 && !slices.Contains(s.Enum, value):
		return "must be one of " + strings.Join(s.Enum, ", ")
	case s.MaxLength > 0 && length > s.MaxLength:
		return fmt.Sprintf("is longer than %d characters", s.MaxLength)
	case length < s.MinLength:
		return "must not be empty"
	case s.matcher == nil || s.matcher().MatchString(value):
		return ""
	case strings.HasSuffix(value, "%") && s.IntOrString:
		return "must be a whole percentage from 1% to 50%"
	case s.IntOrString:
		return "must be whole milliseconds, written like 250ms, 1.5s or 1m30s"
	case strings.HasPrefix(s.Pattern, "^[a-z0-9]"):
		return "must be lower-case letters, digits and hyphens, with no hyphen at either end"
	default:
		return "must match " + s.Pattern
	}
}

// outside words the bounds if a number breaks them. Either may be nil; with both, the format is used.
func outside(number int64, least, most *int64, format string) string {
	switch {
	case (least == nil || number >= *least) && (most == nil || number <= *most):
		return ""
	case most == nil:
		return fmt.Sprintf("at least %d", *least)
	case least == nil:
		return fmt.Sprintf("at most %d", *most)
	default:
		return fmt.Sprintf(format, *least, *most)
	}
}

var typeNames = map[yamlnode.Type]string{
	yamlnode.Null: "empty", yamlnode.Object: "a mapping", yamlnode.Array: "a list", yamlnode.String: "text",
	yamlnode.Integer: "a whole number", yamlnode.Number: "a number with a fraction", yamlnode.Boolean: "true or false",
}

func wrongType(node *yaml.Node, actual, want yamlnode.Type) string {
	switch {
	case node.Kind != yaml.ScalarNode || actual == yamlnode.Null:
		return fmt.Sprintf("must be %s, not %s", typeNames[want], typeNames[actual])
	case want == yamlnode.String:
		return fmt.Sprintf("%s is read as %s: put it in quotes", quoted(node), typeNames[actual])
	default:
		return fmt.Sprintf("%s must be %s, not %s", quoted(node), typeNames[want], typeNames[actual])
	}
}

// quoted quotes a scalar for a message, and is empty for anything else.
func quoted(node *yaml.Node) string {
	if node.Kind != yaml.ScalarNode {
		return ""
	}
	return fmt.Sprintf("%.64q", node.Value)
}

// nearest returns the name that a misspelt one most likely stands for, or "".
func nearest(misspelt string, names []string) (best string) {
	const longestField = 32
	if len(misspelt) > longestField {
		return ""
	}
	least := 3
	for _, name := range names {
		if distance := levenshtein.ComputeDistance(strings.ToLower(misspelt), strings.ToLower(name)); distance < least && distance < len(name) {
			best, least = name, distance
		}
	}
	return best
}
