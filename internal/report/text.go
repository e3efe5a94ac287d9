package report

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
	"timeoutbudget.dev/timeoutbudget/internal/textfmt"
)

// Palette colours text for a terminal if it is true.
type Palette bool

const (
	bold   = "1"
	faint  = "2"
	red    = "1;31"
	green  = "32"
	yellow = "33"
)

var (
	severityColours = map[rules.Severity]string{rules.Error: red, rules.Warning: yellow, rules.Waived: faint}
	verdictColours  = map[evaluate.Verdict]string{evaluate.Fail: red, evaluate.Unverified: yellow, evaluate.Pass: green}
	verdictLabels   = map[evaluate.Verdict]string{evaluate.Fail: "FAIL", evaluate.Unverified: "UNVERIFIED", evaluate.Pass: "ok  "}
)

func (p Palette) paint(colour, text string) string {
	if !p {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// Text writes a verdict for each budget, with its findings under it.
func (p Palette) Text(out *bufio.Writer, document *Document) {
	for _, budget := range document.Budgets {
		label := p.paint(verdictColours[budget.Verdict], verdictLabels[budget.Verdict])
		fmt.Fprintf(out, "%s %s  %s\n", label, p.paint(bold, budget.id()), cmp.Or(budget.Chain, "(no chain)"))
		for _, assumed := range budget.Assumed {
			fmt.Fprintf(out, "  %s\n", p.paint(faint, "assumed: "+textfmt.OneLine(assumed)))
		}
		for _, finding := range budget.Findings {
			p.finding(out, &finding)
		}
	}
	fmt.Fprintln(out, document.tally())
}

func (p Palette) finding(out *bufio.Writer, finding *FindingDocument) {
	place := ""
	if finding.File != "" {
		place = finding.FileLine() + ": "
	}
	if strings.HasPrefix(strings.TrimSpace(place), "::") { // A CI runner would take the line for a command.
		place = "./" + place
	}
	label := p.paint(severityColours[finding.Severity], strings.ToLower(string(finding.Severity))+" "+finding.Rule)
	fmt.Fprintf(out, "  %s%s\n    %s.\n", place, Title(label, finding.Service), textfmt.OneLine(finding.Message))
	if finding.Severity == rules.Waived {
		fmt.Fprintf(out, "    waived: %s\n", textfmt.OneLine(finding.Waiver))
	} else {
		fmt.Fprintf(out, "    %s %s\n", p.paint(bold, "fix:"), textfmt.OneLine(finding.Fix))
	}
}
