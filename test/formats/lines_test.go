package formats_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// markedLines returns file:line for each rule that a comment in the files names.
func markedLines(t *testing.T, files ...string) map[string]string {
	t.Helper()
	places := map[string]string{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(content), "\n") {
			if _, rule, marked := strings.Cut(line, "# change: "); marked {
				places[rule] = fmt.Sprintf("%s:%d", filepath.Clean(file), i+1)
			}
		}
	}
	return places
}

var annotation = regexp.MustCompile(`(?m)^::(?:error|warning|notice) file=([^,:]+),line=(\d+),title=(\w+)[^,:]*::(.+)$`)

func TestFindingsPointAtTheLineToChange(t *testing.T) {
	files := []string{"./testdata/budgets.yaml", "./testdata/route.yaml"}
	output := func(format string) string { return run(t, ".", append([]string{"check", "-o", format}, files...)...) }
	places := map[string]map[string]string{"sarif": {}, "junit": {}, "github": {}}
	for _, result := range readSARIF(t, output("sarif")).Results {
		location := result.Locations[0].PhysicalLocation
		places["sarif"][*result.RuleID] = fmt.Sprintf("%s:%d", *location.ArtifactLocation.URI, *location.Region.StartLine)
	}
	for _, suite := range readJUnit(t, output("junit")).Suites {
		for _, test := range suite.Cases {
			places["junit"][strings.Fields(test.Name)[0]] = fmt.Sprintf("%s:%d", test.File, test.Line)
		}
	}
	for _, match := range annotation.FindAllStringSubmatch(output("github"), -1) {
		places["github"][match[3]] = match[1] + ":" + match[2]
	}
	want := markedLines(t, files...)
	for format, got := range places {
		if !maps.Equal(got, want) {
			t.Errorf("%s points at %v, want %v", format, got, want)
		}
	}
}
