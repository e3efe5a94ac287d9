package chain_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
)

var updatePins = flag.Bool("update-pins", false, "rewrite testdata/derived.txt; a change there restarts users' pods")

func timeouts(graph *chain.Graph) string {
	var words []string
	for _, service := range graph.Services {
		words = append(words, service.Timeout.String())
	}
	return strings.Join(words, " ")
}

func TestDerivedTimeouts(t *testing.T) {
	type entries = []v1alpha1.Entry
	type calls = []v1alpha1.Call
	seconds := []v1alpha1.CallVariable{{Name: "T", Value: "Timeout", Unit: v1alpha1.UnitSeconds}}
	for name, test := range map[string]struct {
		chain entries
		want  string
	}{
		"bare names share the budget evenly":    {entries{{Name: "a"}, {Name: "b"}, {Name: "c"}}, "15s 10s 5s"},
		"a fixed timeout parts the steps":       {entries{{Name: "a"}, {Name: "b", Timeout: "4s"}, {Name: "c"}}, "12s 4s 2s"},
		"work comes before the step":            {entries{{Name: "a"}, {Name: "b", Work: "5s"}}, "15s 10s"},
		"a call's own timeout bounds a callee":  {entries{{Name: "a", Calls: calls{{To: "b", Timeout: "4s"}}}, {Name: "b"}}, "12s 2s"},
		"what nobody waits for has the budget":  {entries{{Name: "a", Calls: calls{{To: "b", Wait: "None"}}}, {Name: "b"}}, "10s 20s"},
		"a variable in seconds gets whole ones": {entries{{Name: "a", Calls: calls{{To: "b", Env: seconds}}}, {Name: "b"}}, "12.999s 6s"},
	} {
		if got := timeouts(build(t, &v1alpha1.Spec{Budget: "20s", Chain: test.chain})); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestDerivedTimeoutsNeverChange(t *testing.T) {
	// The specs are stored, so that a change to spectest's generator cannot force a new pin.
	specs, err := os.ReadFile("testdata/derived_specs.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for seed, line := range slices.Collect(bytes.Lines(specs)) {
		var spec v1alpha1.Spec
		if err := json.Unmarshal(line, &spec); err != nil {
			t.Fatal(err)
		}
		if graph := build(t, &spec); len(graph.Obstacles) == 0 {
			fmt.Fprintf(&got, "seed %d: %s\n", seed, timeouts(graph))
		}
	}
	const pinned = "testdata/derived.txt"
	if *updatePins {
		if err := os.WriteFile(pinned, []byte(got.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(pinned)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Errorf("an upgrade would restart pods (-pinned +derived):\n%s", diff)
	}
}
