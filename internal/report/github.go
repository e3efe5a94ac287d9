package report

import (
	"bufio"
	"fmt"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
	"timeoutbudget.dev/timeoutbudget/internal/textfmt"
)

var (
	githubData     = strings.NewReplacer("%", "%25", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	githubLevels   = map[rules.Severity]string{rules.Error: "error", rules.Warning: "warning", rules.Waived: "notice"}
)

// GitHub writes the workflow commands that GitHub Actions shows as annotations:
// one for each finding, and one for each unverified budget.
func GitHub(out *bufio.Writer, document *Document) {
	for _, budget := range document.Budgets {
		for _, finding := range budget.newFindings() {
			annotate(out, finding.Severity, finding.Position, fmt.Sprintf("%s (%s)", finding.title(), budget.id()), finding.placedBody())
		}
		if at := budget.position(); budget.Verdict == evaluate.Unverified {
			annotate(out, document.unverifiedSeverity(), at, fmt.Sprintf("%s (%s)", unverified.Name, budget.id()),
				at.before(budget.id()+" is unverified: "+budget.unverifiedBody()))
		}
	}
	fmt.Fprintln(out, document.closing())
}

func annotate(out *bufio.Writer, severity rules.Severity, at Position, title, body string) {
	properties := "title=" + githubProperty.Replace(title)
	if at.File != "" {
		properties = fmt.Sprintf("file=%s,line=%d,%s", githubProperty.Replace(textfmt.OneLine(at.path())), at.Line, properties)
	}
	fmt.Fprintf(out, "::%s %s::%s\n", githubLevels[severity], properties, githubData.Replace(body))
}
