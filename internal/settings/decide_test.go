package settings

import "testing"

func TestWhatIsWrittenAndWhatIsAdopted(t *testing.T) {
	for name, test := range map[string]struct {
		facts variableFacts
		state State
		adopt bool
	}{
		"a missing variable is written":               {variableFacts{allowed: true}, Pending, false},
		"not without consent":                         {variableFacts{}, Refused, false},
		"not while another budget disagrees":          {variableFacts{allowed: true, contested: true}, Contested, false},
		"an invalid budget keeps its value":           {variableFacts{allowed: true, owner: ownerFrozen}, Contested, false},
		"and its record, if the values agree":         {variableFacts{allowed: true, owner: ownerFrozen, delivered: true, recorded: true}, Current, false},
		"budgets that agree leave the record":         {variableFacts{allowed: true, owner: ownerKeeps, delivered: true, recorded: true}, Current, false},
		"a deleted budget's value is adopted":         {variableFacts{allowed: true, delivered: true, recorded: true}, Current, true},
		"but not without consent":                     {variableFacts{delivered: true, recorded: true}, Current, false},
		"a record that an undo left behind is mended": {variableFacts{allowed: true, owner: ownerKeeps, delivered: true}, Current, true},
	} {
		if state, adopt := decide(test.facts); state != test.state || adopt != test.adopt {
			t.Errorf("%s: got state %d and adopt %t", name, state, adopt)
		}
	}
}
