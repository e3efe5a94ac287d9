package formats_test

import (
	"encoding/xml"
	"testing"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitReport struct {
	junitCounts
	Suites []struct {
		junitCounts
		Cases []junitCase `xml:"testcase"`
	} `xml:"testsuite"`
}

type junitCase struct {
	Name      string   `xml:"name,attr"`
	ClassName string   `xml:"classname,attr"`
	File      string   `xml:"file,attr"`
	Line      int      `xml:"line,attr"`
	Failures  []string `xml:"failure"`
	Skipped   []string `xml:"skipped"`
}

func readJUnit(t *testing.T, text string) (report junitReport) {
	t.Helper()
	if err := xml.Unmarshal([]byte(text), &report); err != nil {
		t.Fatal(err)
	}
	return report
}

func (c *junitCounts) add(test junitCase) {
	c.Tests, c.Failures, c.Skipped = c.Tests+1, c.Failures+len(test.Failures), c.Skipped+len(test.Skipped)
}

func TestJUnitCountsAddUp(t *testing.T) {
	for flag, want := range map[string]junitCounts{
		"--strict=false": {Tests: 5, Failures: 2, Skipped: 2},
		"--strict":       {Tests: 5, Failures: 4, Skipped: 1},
	} {
		report := readJUnit(t, run(t, "testdata", "check", "-o", "junit", flag, "."))
		var total junitCounts
		for _, suite := range report.Suites {
			var counted junitCounts
			for _, test := range suite.Cases {
				counted.add(test)
				total.add(test)
			}
			if suite.junitCounts != counted {
				t.Errorf("%s: a suite says %+v, and holds %+v", flag, suite.junitCounts, counted)
			}
		}
		if report.junitCounts != want || total != want {
			t.Errorf("%s: the report says %+v and holds %+v, want %+v", flag, report.junitCounts, total, want)
		}
	}
}

// GitLab shows only the first of the cases that share a class and a name.
func TestJUnitNamesAreUnique(t *testing.T) {
	folder := folderWith(t, "budget.yaml", budgetWith(`budget: 20s, chain: [
    {name: a, timeout: 5s, calls: [{to: b}, {to: b, name: again}]}, {name: b, timeout: 6s}]`))
	cases := readJUnit(t, run(t, folder, "check", "-o", "junit", ".")).Suites[0].Cases
	if len(cases) != 2 || cases[0].Name == cases[1].Name || cases[0].ClassName != "default/pay" {
		t.Errorf("want two cases of default/pay with different names, got %+v", cases)
	}
}
