package report

import (
	"bufio"
	"fmt"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/rules"
	"timeoutbudget.dev/timeoutbudget/internal/textfmt"
)

var (
	githubData     = strings.NewReplacer("%", "%25", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	githubLevels   = map[rules.Severity]string{rules.Error: "error", rules.Warning: "warning", rules.Waived: "notice"}
)

// GitHub writes the workflow commands that GitHub Actions shows as annotations.
func GitHub(out *bufio.Writer, document *Document) {
	for _, budget := range document.Budgets {
		for _, finding := range budget.Findings {
			properties := "title=" + githubProperty.Replace(fmt.Sprintf("%s (%s)", finding.title(), budget.id()))
			if finding.File != "" {
				properties = fmt.Sprintf("file=%s,line=%d,%s", githubProperty.Replace(textfmt.OneLine(finding.path())), finding.Line, properties)
			}
			fmt.Fprintf(out, "::%s %s::%s\n", githubLevels[finding.Severity], properties, githubData.Replace(finding.placedBody()))
		}
	}
	fmt.Fprintln(out, document.tally())
}
