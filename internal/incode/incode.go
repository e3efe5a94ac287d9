// Package incode reads the annotation in which a workload's owner states what its code does.
package incode

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
)

const (
	// Variables says that the code obeys its TB_ variables.
	Variables = "variables"
	// DeadlineKey states the service's own deadline, unless its value is that of a call.
	DeadlineKey = "deadline"
	none        = "none"
	// maxSize is far above a line for each call that a budget can hold.
	maxSize = 32 << 10
)

// Statement is what one workload's code does.
type Statement struct {
	// AllVariables is true if the deadline and every call obey their variables.
	AllVariables bool
	// DeadlineVariables is true if the deadline does. Otherwise Deadline is stated, or 0.
	DeadlineVariables bool
	Deadline          chain.Millis
	// Calls are in the order of the text.
	Calls []Call
}

// Call is what the code does on one call.
type Call struct {
	// Name is the call's, or its callee's.
	Name string
	// Variables is true if it obeys its variables. The rest is then empty.
	Variables bool
	// Timeout is 0 if it is none, or not stated, as HasTimeout tells.
	Timeout    chain.Millis
	HasTimeout bool
	Retry      v1alpha1.Retry
}

// HasLimit reports whether the call's timeout is stated, be it none, or its total timeout.
func (c *Call) HasLimit() bool { return c.HasTimeout || c.Retry.TotalTimeout != "" }

// Of returns what is stated of a call, by the first of its names that is, or nil.
func (s *Statement) Of(call *chain.Call) *Call {
	if s.AllVariables {
		return &Call{Name: call.Name, Variables: true}
	}
	for _, name := range NamesOf(call) {
		if i := slices.IndexFunc(s.Calls, func(stated Call) bool { return stated.Name == name }); i >= 0 {
			return &s.Calls[i]
		}
	}
	return nil
}

// NamesOf returns the names by which a call may be stated: its own, its callee's, and that of the callee's Service.
func NamesOf(call *chain.Call) []string {
	names := []string{call.Name, call.To.Name}
	if service := call.To.Spec.Service; service != nil && service.Name != "" {
		names = append(names, string(service.Name))
	}
	return names
}

var callName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

// Parse reads an annotation's value. An error names the line within it, and repeats no value.
func Parse(text string) (*Statement, error) {
	if strings.TrimSpace(text) == Variables { // Most are, and need no parser.
		return &Statement{AllVariables: true, DeadlineVariables: true}, nil
	}
	if len(text) > maxSize {
		return nil, fmt.Errorf("it is longer than %d KiB", maxSize>>10)
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, errors.New("it is not valid YAML" + lineOf(err))
	}
	if len(document.Content) == 0 {
		return nil, errors.New("it names no call")
	}
	switch root := document.Content[0]; {
	case root.Kind == yaml.ScalarNode && root.Value == Variables:
		return Parse(Variables)
	case root.Kind != yaml.MappingNode:
		return nil, faultAt(root, "it must be the word variables, or a line for each call, such as ledger: {timeout: 4s}")
	case len(root.Content) == 0:
		return nil, errors.New("it names no call")
	default:
		return parseCalls(root)
	}
}

var parserLine = regexp.MustCompile(`line \d+`)

func lineOf(err error) string {
	if line := parserLine.FindString(err.Error()); line != "" {
		return ", at its " + line
	}
	return ""
}

func faultAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("at its line %d, %s", node.Line, fmt.Sprintf(format, args...))
}

// eachField visits a mapping's keys, of which none may repeat.
func eachField(mapping *yaml.Node, visit func(key, value *yaml.Node) error) error {
	seen := map[string]bool{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		if value.Kind == yaml.AliasNode {
			value = value.Alias
		}
		if err := visit(key, value); err != nil {
			return err
		}
		if seen[key.Value] {
			return faultAt(key, "%s stands twice", key.Value)
		}
		seen[key.Value] = true
	}
	return nil
}

func parseCalls(root *yaml.Node) (*Statement, error) {
	statement := &Statement{}
	err := eachField(root, func(key, value *yaml.Node) (err error) {
		call := Call{Name: key.Value, Variables: value.Value == Variables}
		switch {
		case !callName.MatchString(key.Value):
			return faultAt(key, "a key is not the name of a call")
		case key.Value == DeadlineKey && call.Variables:
			statement.DeadlineVariables = true
			return nil
		case key.Value == DeadlineKey && value.Kind == yaml.ScalarNode:
			statement.Deadline, err = timeout(key, value)
			return err
		case value.Kind == yaml.MappingNode && len(value.Content) > 0:
			err = eachField(value, call.set)
		case !call.Variables:
			return faultAt(key, "%s must be the word variables, or fields such as {timeout: 4s}", key.Value)
		}
		statement.Calls = append(statement.Calls, call)
		return err
	})
	if err != nil {
		return nil, err
	}
	return statement, nil
}
