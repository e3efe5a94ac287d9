package manifest

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/all"
)

const sample = `# A budget after another document.
kind: Secret
---
apiVersion: timeoutbudget.dev/v1alpha1
kind: TimeoutBudget
metadata: {name: pay}
spec:
  budget: 20s
  scheme: Überweisung
  chain:
  - name: a
    timeout: 15s
`

func load(text string) (*Input, error) {
	return (&Loader{Types: all.Proxies.Types}).Load(Stdin(strings.NewReader(text)))
}

func TestFilesAsEditorsSaveThemReadTheSame(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	want := v1alpha1.Spec{Budget: "20s", Scheme: "Überweisung", Chain: []v1alpha1.Entry{{Name: "a", Timeout: "15s"}}}
	for name, text := range map[string]string{
		"plain": sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "byte-order mark": "\ufeff" + sample, "UTF-16": utf16,
		"no final newline": strings.TrimSpace(sample), "trailing spaces": strings.ReplaceAll(sample, "\n", "  \n"),
		"joined by cat": strings.Replace(sample, "---\n", "---\n\ufeff", 1),
	} {
		input, err := load(text)
		if err != nil || len(input.Budgets) != 1 {
			t.Fatalf("%s: %v", name, err)
		}
		budget := input.Budgets[0]
		if diff := cmp.Diff(want, budget.Spec); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if line, absent := budget.File.Line("spec.chain[0].timeout"), budget.File.Line("spec.chain[0].key.store"); line != 12 || absent != 11 {
			t.Errorf("%s: the timeout is at line %d, and an absent field at %d", name, line, absent)
		}
	}
}

func TestALongListIsReadItemByItemWithItsLines(t *testing.T) {
	const count, itemLines = 1000, 6
	var items, jsonItems []string
	for i := range count {
		items = append(items, fmt.Sprintf("- apiVersion: timeoutbudget.dev/v1alpha1\n  kind: TimeoutBudget\n# a comment\n  metadata: {name: b%d}\n  spec: {budget: 2s,\n    chain: [{name: a}]}\n", i))
		item, err := yaml.YAMLToJSON([]byte(items[i]))
		if err != nil {
			t.Fatal(err)
		}
		jsonItems = append(jsonItems, strings.Replace(string(item[1:len(item)-1]), `"spec"`, "\n\n\n\n\"spec\"", 1)+"\n")
	}
	plain := strings.Join(items, "")
	for name, text := range map[string]string{
		"as kubectl writes it": "apiVersion: v1\nitems:\n" + plain + "kind: List\nmetadata:\n  resourceVersion: \"\"\n",
		"indented":             "kind: List\nitems:\n  " + strings.ReplaceAll(plain, "\n", "\n  "),
		"with an anchor":       "kind: List\nitems:\n" + strings.Replace(strings.Replace(plain, "2s", "&limit 2s", 1), "budget: 2s", "budget: *limit", 1),
		"JSON":                 "{\"kind\": \"List\",\n\"items\": [\n" + strings.Join(jsonItems, ",\n") + "]}",
	} {
		input, err := load(text)
		if err != nil || len(input.Budgets) != count {
			t.Fatalf("%s: %v", name, err)
		}
		if got, want := input.Budgets[count-1].File.Line("spec.budget"), 2+(count-1)*itemLines+5; got != want {
			t.Errorf("%s: the last budget is at line %d, want %d", name, got, want)
		}
	}
}

// endless is a stream that never ends.
type endless struct{}

func (endless) Read(into []byte) (int, error) { return len(into), nil }

func TestInputPastALimitIsRefused(t *testing.T) {
	bomb := []byte("kind: TimeoutBudget\na0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for level := 1; level < 30; level++ {
		bomb = fmt.Appendf(bomb, "a%d: &a%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*a%d, ", level-1), 9))
	}
	for cause, input := range map[string]io.Reader{
		"aliases expand past the limit":       strings.NewReader(string(bomb)),
		"aliases expand":                      strings.NewReader("kind: TimeoutBudget\na: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 100_000) + "]"),
		"nested deeper than the limit of 100": strings.NewReader("kind: TimeoutBudget\nspec: " + strings.Repeat("[", 200) + strings.Repeat("]", 200)),
		"nested deeper":                       strings.NewReader("kind: TimeoutBudget\nspec: &a [*a]"),
		"exceeded max depth":                  strings.NewReader("kind: TimeoutBudget\nspec: " + strings.Repeat("[", 100_000)),
		"the document is larger than":         strings.NewReader("kind: TimeoutBudget\nspec: " + strings.Repeat("x", maxDocumentSize)),
		"for one file or stream":              endless{},
	} {
		if _, err := (&Loader{Types: all.Proxies.Types}).Load(Stdin(input)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestASyntaxErrorQuotesNothing(t *testing.T) {
	for _, value := range []string{"*hunter2", "[a, *hunter2]", "*hunter2!", "@hunter2", "%hunter2", "!hunter2!x y", "|hunter2", `"\hunter2"`, "a: hunter2"} {
		input := "kind: Deployment\n# was: *hunter2\nenv:\n- name: PASSWORD\n  value: " + value + "\n"
		_, err := load(input)
		if err == nil || strings.Contains(err.Error(), "hunter") || !strings.Contains(err.Error(), "not valid YAML") {
			t.Errorf("%s: got %v, want a syntax error without the value", value, err)
		} else if strings.Contains(value, "*") && !strings.Contains(err.Error(), ":5: ") {
			t.Errorf("%s: got %v, want line 5", value, err)
		}
	}
}

func TestOnlyADifferentObjectIsASecondDefinition(t *testing.T) {
	const service = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {%s}\n"
	first := fmt.Sprintf(service, "selector: {a: p, b: q}, ports: [{port: 80}, {port: 81}]")
	for spec, differs := range map[string]bool{
		"ports: [{port: 80}, {port: 81}], selector: {b: q, a: p}": false,
		"selector: {a: q, b: p}, ports: [{port: 80}, {port: 81}]": true,
		"selector: {a: p, b: q}, ports: [{port: 81}, {port: 80}]": true,
	} {
		input, err := load(first + "---\n" + fmt.Sprintf(service, spec))
		if err != nil {
			t.Fatal(err)
		}
		if got := input.Get(objects.ServiceRef("default", "a")).Metadata().File.HasVariant; got != differs {
			t.Errorf("%s: HasVariant is %t", spec, got)
		}
	}
}

// FuzzLoad demands that a budget which is accepted is what kubectl's own parser makes of it.
func FuzzLoad(f *testing.F) {
	_, budget, _ := strings.Cut(sample, "---\n")
	f.Add(budget)
	f.Add(budget + "    external: yes\n    calls: [&c {to: a, times: 0x2}, {<<: *c, name: b}]\n  waivers: [{rule: A, reason: 'x', expires: 2027-06-30}]\n")
	f.Add(`{"apiVersion": "timeoutbudget.dev/v1alpha1", "kind": "TimeoutBudget", "metadata": {"name": "a"}, "spec": {"budget": "2s", "chain": [{"name": "a"}]}}`)
	f.Add(`{"items": [{"kind": "Service", "apiVersion": "v1", "metadata": {"name": "a"}}, 7], "kind": "List"} {"items": null}`)
	f.Add("kind: List\nitems:\n- apiVersion: apps/v1\n  kind: Deployment\n  metadata: {name: a}\n---\n{{ if }}\nkind: Service\n")
	f.Fuzz(func(t *testing.T, text string) {
		input, err := load(text)
		if err != nil || len(input.Budgets) != 1 || strings.Contains(text, "<<") { // kubectl lets a later merge override a key.
			return
		}
		var want v1alpha1.TimeoutBudget
		converted, err := yaml.YAMLToJSON([]byte(text))
		if err != nil || yaml.UnmarshalStrict(converted, &want) != nil || want.Name != input.Budgets[0].Name || want.Spec.Budget == "" {
			return
		}
		if diff := cmp.Diff(want.Spec, input.Budgets[0].Spec); diff != "" {
			t.Errorf("the spec differs from kubectl's (-kubectl +ours):\n%s", diff)
		}
	})
}
