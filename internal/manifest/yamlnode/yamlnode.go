// Package yamlnode reads a YAML tree as kubectl does.
package yamlnode

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits on a document, which docs/cli.md states.
const (
	maxDepth = 100
	// maxAliased is how many values the aliases of one document may stand for. A
	// long text counts as one for each valueSize bytes.
	maxAliased = 200_000
	valueSize  = 64
)

// Fault is something wrong at a line of a document.
type Fault struct {
	Line  int
	Cause string
}

// CheckLimits refuses a tree that is too deep, or that its aliases make too
// large. Everything else walks only trees that have passed.
func CheckLimits(root *yaml.Node) *Fault {
	aliased := 0
	var walk func(node, alias *yaml.Node, depth int) *Fault
	walk = func(node, alias *yaml.Node, depth int) *Fault {
		if alias == nil && node.Kind == yaml.AliasNode {
			alias = node
		}
		if alias != nil {
			aliased += 1 + len(Resolve(node).Value)/valueSize
			if aliased > maxAliased {
				return &Fault{alias.Line, fmt.Sprintf("aliases expand past the limit of %d values for one document", maxAliased)}
			}
		}
		if depth > maxDepth {
			return &Fault{node.Line, fmt.Sprintf("nested deeper than the limit of %d levels", maxDepth)}
		}
		for _, inner := range Resolve(node).Content {
			if fault := walk(inner, alias, depth+1); fault != nil {
				return fault
			}
		}
		return nil
	}
	return walk(root, nil, 1)
}

// Resolve returns what an alias stands for, and any other node itself.
func Resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// Fields yields a mapping's keys and values with its merges (<<) applied. A key
// that the mapping itself repeats is yielded each time.
func Fields(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if node == nil || node.Kind != yaml.MappingNode {
			return
		}
		pairs := flatten(node)
		for i := 0; i < len(pairs); i += 2 {
			if !yield(Resolve(pairs[i]), Resolve(pairs[i+1])) {
				return
			}
		}
	}
}

// flatten returns a mapping's keys and values in turn, with merged ones added
// where neither the mapping nor an earlier merge has the key.
func flatten(node *yaml.Node) []*yaml.Node {
	if !slices.ContainsFunc(node.Content, func(n *yaml.Node) bool { return n.Tag == "!!merge" }) {
		return node.Content
	}
	var pairs, sources []*yaml.Node
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		switch key, value := pair[0], Resolve(pair[1]); {
		case key.Tag != "!!merge":
			pairs = append(pairs, key, value)
			seen[key.Value] = true
		case value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			sources = append(sources, value)
		}
	}
	for _, source := range sources {
		for key, value := range Fields(Resolve(source)) {
			if !seen[key.Value] {
				pairs = append(pairs, key, value)
				seen[key.Value] = true
			}
		}
	}
	return pairs
}

// Child returns a field's value, or nil if it is absent or null.
func Child(node *yaml.Node, name string) *yaml.Node {
	for key, value := range Fields(node) {
		if key.Value == name && TypeOf(value) != Null {
			return value
		}
	}
	return nil
}

// Text returns a scalar as it is written, or nothing for nil.
func Text(node *yaml.Node) string {
	if node == nil {
		return ""
	}
	return node.Value
}

// Type is a type as OpenAPI names it.
type Type string

// The types.
const (
	Null    Type = "null"
	Object  Type = "object"
	Array   Type = "array"
	String  Type = "string"
	Integer Type = "integer"
	Number  Type = "number"
	Boolean Type = "boolean"
)

// TypeOf returns a node's type.
func TypeOf(node *yaml.Node) Type {
	switch node.Kind {
	case yaml.MappingNode:
		return Object
	case yaml.SequenceNode:
		return Array
	default:
		kind, _ := Scalar(node)
		return kind
	}
}

// Scalar returns a scalar's type and value as kubectl sends it. kubectl reads
// YAML 1.1, in which a bare yes, no, on or off is a boolean.
func Scalar(node *yaml.Node) (Type, string) {
	switch node.Tag {
	case "!!null":
		return Null, "null"
	case "!!int", "!!float":
		return number(node.Value)
	}
	if node.Style == 0 || node.Tag == "!!bool" {
		switch node.Value {
		case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
			return Boolean, "true"
		case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
			return Boolean, "false"
		}
	}
	return String, node.Value
}

func number(written string) (Type, string) {
	digits := strings.ReplaceAll(written, "_", "")
	if integer, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return Integer, strconv.FormatInt(integer, 10)
	}
	value, err := strconv.ParseFloat(digits, 64)
	switch {
	case err != nil || math.IsInf(value, 0) || math.IsNaN(value):
		return String, written
	case value == math.Trunc(value) && math.Abs(value) < 1<<53:
		return Integer, strconv.FormatInt(int64(value), 10)
	default:
		return Number, strconv.FormatFloat(value, 'g', -1, 64)
	}
}
