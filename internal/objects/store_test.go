package objects

import (
	"slices"
	"testing"
)

// vote is under one key, and says one thing about it.
type vote struct {
	Meta
	choice string
}

func (*vote) Keys() []string { return []string{"ballot"} }

func (v *vote) DedupKey(string) string { return v.choice }

func TestFindFollowsEveryChangeAndLeavesOutRepeats(t *testing.T) {
	store := NewStore()
	ref := func(name string) Ref { return Ref{Kind: "Vote", Name: name} }
	for _, step := range []struct {
		name, choice string
		want         []string
	}{
		{"c", "yes", []string{"c"}},
		{"b", "yes", []string{"b"}},
		{"d", "no", []string{"b", "d"}},
		{"c", "maybe", []string{"b", "c", "d"}},
		{"a", "no", []string{"a", "b", "c"}},
		{"a", "", []string{"b", "c", "d"}},
	} {
		if step.choice == "" {
			store.Delete(ref(step.name))
		} else {
			store.Put(&vote{Meta{Ref: ref(step.name)}, step.choice})
		}
		var got []string
		for _, object := range store.Find("Vote", "ballot") {
			got = append(got, object.Metadata().Name)
		}
		if !slices.Equal(got, step.want) {
			t.Errorf("after %s says %q: got %v, want %v", step.name, step.choice, got, step.want)
		}
	}
}
