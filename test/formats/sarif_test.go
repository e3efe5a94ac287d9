package formats_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/xeipuuv/gojsonschema"

	"timeoutbudget.dev/timeoutbudget/test/controlplane"
)

// schemaFaults checks a log against the OASIS schema in go-sarif's source. That
// module's own check decodes the log first, which hides unknown and missing keys.
func schemaFaults(t *testing.T, log string) []gojsonschema.ResultError {
	t.Helper()
	folder, err := controlplane.Output(exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", "github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"))
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(folder), "schema.go"))
	if err != nil {
		t.Fatal(err)
	}
	_, schema, _ := strings.Cut(string(source), "`")
	schema, _, _ = strings.Cut(schema, "`")
	result, err := gojsonschema.Validate(gojsonschema.NewStringLoader(schema), gojsonschema.NewStringLoader(log))
	if err != nil {
		t.Fatal(err)
	}
	return result.Errors()
}

func readSARIF(t *testing.T, log string) *sarif.Run {
	t.Helper()
	if faults := schemaFaults(t, log); len(faults) > 0 {
		t.Fatalf("the log breaks the schema: %v", faults)
	}
	report, err := sarif.FromString(log)
	if err != nil {
		t.Fatal(err)
	}
	return report.Runs[0]
}

var passing = budgetWith("budget: 20s, chain: [{name: a, timeout: 10s, workloads: [{}]}]") + `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: a, annotations: {timeoutbudget.dev/in-code: "deadline: 9500ms"}}
spec: {template: {spec: {containers: [{name: app}]}}}
`

func TestSARIFIsValid(t *testing.T) {
	for name, test := range map[string]struct {
		path    string
		results int
	}{
		"no findings":          {folderWith(t, "a.yaml", passing), 0},
		"an unverified budget": {folderWith(t, "a.yaml", budgetWith("budget: 1s, chain: [{name: a}]")), 1},
		"every severity":       {"testdata", 5},
		"an invalid chain":     {folderWith(t, "a b#1.yaml", budgetWith("budget: 1s, chain: [{name: a, calls: [{to: b}]}]")), 1},
		"an infeasible chain":  {folderWith(t, "a.yaml", budgetWith("budget: 1s, chain: [{name: a, work: 2s}]")), 1},
	} {
		t.Run(name, func(t *testing.T) {
			log := readSARIF(t, run(t, ".", "check", "-o", "sarif", test.path))
			if len(log.Results) != test.results {
				t.Errorf("there are %d results, want %d", len(log.Results), test.results)
			}
			for _, result := range log.Results {
				if indexed := *log.Tool.Driver.Rules[result.RuleIndex].ID; indexed != *result.RuleID {
					t.Errorf("the index of %s leads to %s", *result.RuleID, indexed)
				}
			}
		})
	}
}

func TestTheSchemaRefusesFaultyLogs(t *testing.T) {
	log := run(t, "testdata", "check", "-o", "sarif", ".")
	for right, wrong := range map[string]string{
		`"level": "note"`:    `"level": "waived"`,
		`"startLine": `:      `"startLine": -`,
		`"ruleIndex"`:        `"ruleNumber"`,
		`"kind": "inSource"`: `"status": "accepted"`,
	} {
		if len(schemaFaults(t, strings.Replace(log, right, wrong, 1))) == 0 {
			t.Errorf("the schema accepts %s in place of %s", wrong, right)
		}
	}
}

func TestSARIFSuppressesOnlyWhatIsWaived(t *testing.T) {
	log := run(t, "testdata", "check", "-o", "sarif", ".")
	results := readSARIF(t, log).Results
	if lists := strings.Count(log, `"suppressions": [`); lists != len(results) {
		t.Errorf("%d of %d results have a list of suppressions; the standard wants all or none", lists, len(results))
	}
	for _, result := range results {
		if waived := *result.RuleID == "UnsafeRetry"; waived != (len(result.Suppressions) == 1) {
			t.Errorf("%s has %d suppressions", *result.RuleID, len(result.Suppressions))
		}
	}
}
