package schema

import (
	"errors"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestEveryCELRuleOfTheCRDHasItsMeaning(t *testing.T) {
	used := map[string]bool{}
	budgetSchema().each(func(s *schema) {
		for _, rule := range s.Validations {
			if used[rule.Message] = true; celRules[rule.Message] == nil {
				t.Errorf("celRules lacks %q", rule.Message)
			}
		}
	})
	if len(used) != len(celRules) {
		t.Errorf("the CRD has %d rules, and celRules %d", len(used), len(celRules))
	}
}

func TestEachBoundMayBeAbsent(t *testing.T) {
	for _, test := range []struct{ schema, value, want string }{
		{"{type: array, items: {type: integer}}", "[1, 2]", ""},
		{"{type: array, minItems: 3, items: {type: integer}}", "[1, 2]", "has 2 items, and must have at least 3"},
		{"{type: integer, minimum: 1}", "0", `"0" must be at least 1`},
		{"{type: integer, maximum: 1}", "2", `"2" must be at most 1`},
	} {
		var s schema
		var root yaml.Node
		if err := errors.Join(yaml.Unmarshal([]byte(test.schema), &s), yaml.Unmarshal([]byte(test.value), &root)); err != nil {
			t.Fatal(err)
		}
		var v validator
		v.value(root.Content[0], &s, nil, 1)
		got := ""
		if len(v.faults) > 0 {
			got = v.faults[0].Cause
		}
		if got != test.want {
			t.Errorf("%s against %s: got %q, want %q", test.value, test.schema, got, test.want)
		}
	}
}
