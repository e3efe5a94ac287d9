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

// Text writes a verdict for each budget, with its findings and unseen calls under it.
func (p Palette) Text(out *bufio.Writer, document *Document) {
	for _, budget := range document.Budgets {
		label := p.paint(verdictColours[budget.Verdict], verdictLabels[budget.Verdict])
		fmt.Fprintf(out, "%s %s  %s%s\n", label, p.paint(bold, budget.id()), cmp.Or(budget.Chain, "(no chain)"), budget.summary())
		for _, assumed := range budget.Assumed {
			fmt.Fprintf(out, "  %s\n", p.paint(faint, "assumed: "+textfmt.OneLine(assumed)))
		}
		for _, finding := range budget.newFindings() {
			p.finding(out, &finding)
		}
		p.repeats(out, &budget)
		p.unseen(out, &budget)
	}
	fmt.Fprintln(out, document.closing())
}

// summary ends a budget's first line with its coverage, and with the warnings that ok would hide.
func (b *BudgetDocument) summary() string {
	if b.Coverage.Calls == 0 {
		return ""
	}
	text := callsSeen(b.Coverage.Seen, b.Coverage.Calls)
	if warnings := b.count(rules.Warning); warnings > 0 && b.Verdict == evaluate.Pass {
		text += ", " + textfmt.Plural(warnings, "warning")
	}
	return "  (" + text + ")"
}

// repeats refers to the findings that an earlier budget has spelt out.
func (p Palette) repeats(out *bufio.Writer, budget *BudgetDocument) {
	var lines phrases
	for i := range budget.Findings {
		if finding := &budget.Findings[i]; finding.saidBy != "" {
			lines.add(p.title(finding) + ": as under " + finding.saidBy)
		}
	}
	for _, line := range lines {
		fmt.Fprintf(out, "  %s\n", line)
	}
}

// unseen writes a line for each gap. Under an error there is one in all, so that the error stands out.
func (p Palette) unseen(out *bufio.Writer, budget *BudgetDocument) {
	if budget.Verdict == evaluate.Fail && len(budget.gaps) > 1 {
		fmt.Fprintf(out, "  %s\n", p.paint(faint, "not seen: "+textfmt.Plural(len(budget.UnseenCalls), "call")+"; timeoutbudget explain says how to make each seen"))
		return
	}
	for _, gap := range budget.gaps {
		fmt.Fprintf(out, "  %s%s %s: %s\n", placeOf(gap.Position), p.paint(yellow, "not seen:"), gap.subject, gap.fix)
	}
}

func placeOf(position Position) string {
	place := position.before("")
	if strings.HasPrefix(strings.TrimSpace(place), "::") { // A CI runner would take the line for a command.
		return "./" + place
	}
	return place
}

func (p Palette) title(finding *FindingDocument) string {
	label := p.paint(severityColours[finding.Severity], strings.ToLower(string(finding.Severity))+" "+finding.Rule)
	return Title(label, finding.Service) + CauseNote(finding.Cause)
}

func (p Palette) finding(out *bufio.Writer, finding *FindingDocument) {
	fmt.Fprintf(out, "  %s%s\n    %s.\n", placeOf(finding.Position), p.title(finding), textfmt.OneLine(finding.Message))
	if finding.Severity == rules.Waived {
		fmt.Fprintf(out, "    waived: %s\n", textfmt.OneLine(finding.Waiver))
	} else {
		fmt.Fprintf(out, "    %s %s\n", p.paint(bold, "fix:"), textfmt.OneLine(finding.Fix))
	}
}
