package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
)

// lineWidth leaves room for the indentation of kubectl describe in 120 columns.
const lineWidth = 110

// maxStatusLine cuts what cannot be wrapped, such as a long value. explain shows it whole.
const maxStatusLine = 116

// section is a part of the explanation. In a status, it is cut at maxLines.
type section struct {
	title    string
	lines    []string
	maxLines int
}

// Explain writes each budget's chain, settings, findings and waivers.
func Explain(out io.Writer, report *Report) error {
	writer := bufio.NewWriter(out)
	for i, budget := range report.Budgets {
		if i > 0 {
			fmt.Fprintln(writer)
		}
		fmt.Fprintf(writer, "TimeoutBudget %s\n\n", budget.Name())
		for _, line := range explain(budget.Result, false) {
			fmt.Fprintln(writer, line)
		}
	}
	return writer.Flush()
}

// StatusLines returns the same explanation within the bounds of a status, which has a list of its own for the findings.
func StatusLines(result *evaluate.Result) []string { return explain(result, true) }

func explain(result *evaluate.Result, bounded bool) []string {
	lines := wrap(Headline(result), "", "")
	var sections []section
	if result.Graph != nil {
		sections = append(sections,
			section{"Chain", append(drawTree(result), legend...), 200},
			section{SettingsTitle(result), settingLines(result), 100})
	}
	sections = append(sections,
		section{"Assumed", bullets(result.Assumed), 15},
		section{"Waivers", waiverLines(result), 30})
	if !bounded {
		sections = append(sections, section{title: "Findings", lines: findingLines(result)})
	}
	for _, section := range sections {
		if len(section.lines) == 0 {
			continue
		}
		lines = append(lines, "", section.title)
		if !bounded {
			section.maxLines = math.MaxInt
		}
		for i, line := range section.lines {
			if i == section.maxLines {
				lines = append(lines, fmt.Sprintf("  (%d more lines are left out: timeoutbudget explain --cluster shows all)", len(section.lines)-i))
				break
			}
			if line = strings.TrimRight("  "+line, " "); bounded && utf8.RuneCountInString(line) > maxStatusLine {
				line = string([]rune(line)[:maxStatusLine-len("...")]) + "..."
			}
			lines = append(lines, line)
		}
	}
	return lines
}

var legend = []string{
	"",
	"TIMEOUT: how long the caller waits for one attempt. DEADLINE: when the service should stop working.",
	"NEEDS: its work and calls at worst. SENDS: how often one outside request can reach it.",
}

// Headline says what the budget is, in a sentence or two.
func Headline(result *evaluate.Result) string {
	spec := &result.Budget.Spec
	text := "The end-to-end limit is " + string(spec.Budget)
	if spec.Scheme != "" {
		text += ", set by " + spec.Scheme
	}
	text += fmt.Sprintf(". Mode %s, margin %s", result.Mode(), cmp.Or(spec.Margin, "5%"))
	if spec.MaxAmplification > 0 {
		text += fmt.Sprintf(", at most %d sends for one request", spec.MaxAmplification)
	}
	if spec.Profile == v1alpha1.ProfilePayments {
		text += ", profile Payments"
	}
	text += ". " + Tally(result.Count) + "."
	if r := spec.Reconciliation; r != nil && *r != (v1alpha1.Reconciliation{}) {
		text += " Unknown outcomes go to " + cmp.Or(r.Queue, "reconciliation")
		if r.Within != "" {
			text += ", within " + string(r.Within)
		}
		text += " (declared, not verified)."
	}
	return text
}

func findingLines(result *evaluate.Result) (lines []string) {
	if len(result.Findings) == 0 {
		return []string{"None."}
	}
	for i := range result.Findings {
		finding := &result.Findings[i]
		lines = append(lines, fmt.Sprintf("%s %s on %s", strings.ToUpper(string(finding.Severity)), finding.Rule.Name, finding.Service))
		lines = append(lines, wrap(finding.Message+".", "  ", "  ")...)
		if finding.Severity != rules.Waived {
			lines = append(lines, wrap(finding.Fix(), "  Fix: ", "       ")...)
		}
	}
	return lines
}

// WaiverState says until when a waiver holds, and what it covers.
func WaiverState(waiver *rules.Waiver) string {
	state := "until " + waiver.LastDay()
	if waiver.Expired {
		state = "EXPIRED after " + waiver.LastDay()
	}
	return state + ", covers " + plural(waiver.Matches, "finding")
}

func waiverLines(result *evaluate.Result) []string {
	texts := make([]string, len(result.Waivers))
	for i := range result.Waivers {
		waiver := &result.Waivers[i]
		texts[i] = fmt.Sprintf("%s, %s: %s", waiver.Subject(), WaiverState(waiver), waiver.Reason)
	}
	return bullets(texts)
}

func bullets(texts []string) (lines []string) {
	for _, text := range texts {
		lines = append(lines, wrap(text, "- ", "  ")...)
	}
	return lines
}

// wrap breaks a text into lines, the first after one prefix and the rest after another.
func wrap(text, first, rest string) []string {
	const leastWidth = 60
	return wrapAt(max(lineWidth-utf8.RuneCountInString(first), leastWidth), text, first, rest)
}

func wrapAt(width int, text, first, rest string) (lines []string) {
	prefix := first
	for text = OneLine(text); len(text) > width; prefix = rest {
		end := breakBefore(text, width)
		if end < 0 {
			break
		}
		lines, text = append(lines, prefix+text[:end]), text[end+1:]
	}
	return append(lines, prefix+text)
}

// breakBefore returns the space to break at, or -1. It keeps sums such as
// 3 x 3 = 9 whole, and starts no line with ::, which CI runners take for a command.
func breakBefore(text string, width int) int {
	end := -1
	for i := 1; i < len(text)-1 && (i <= width || end < 0); i++ {
		if text[i] != ' ' || text[i+1] == ':' || text[i+1] >= utf8.RuneSelf || text[i+1] == ' ' {
			continue
		}
		before, after := text[:i], text[i+1:]
		if !strings.HasSuffix(before, " x") && !strings.HasSuffix(before, " =") && !strings.HasPrefix(after, "x ") && !strings.HasPrefix(after, "= ") {
			end = i
		}
	}
	return end
}
