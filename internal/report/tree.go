package report

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
	"timeoutbudget.dev/timeoutbudget/internal/textfmt"
)

// row is one call in the tree, with the lines that stand under it.
type row struct {
	cells   []string
	indent  string
	details []string
}

// Columns are the headings of Cells.
var Columns = []string{"SERVICE", "TIMEOUT", "DEADLINE", "NEEDS", "ATTEMPTS", "SENDS", "SOURCE"}

// maxIndent keeps a long chain within the width of a terminal. It is six levels.
const maxIndent = 18

// tree draws the calls with spaces, since kubectl describe prints lists of strings verbatim.
type tree struct {
	result   *evaluate.Result
	rows     []row
	drawn    []bool
	evidence map[*chain.Call]string
}

func drawTree(result *evaluate.Result) []string {
	graph := result.Graph
	t := tree{result: result, drawn: make([]bool, len(graph.Services)), evidence: EvidenceLines(result)}
	t.rows = []row{{cells: Columns}, {cells: []string{"outside caller", graph.Budget.String(), "", "", "", "", "plan: budget"}}}
	t.add(graph.Entry, "", true)

	widths := make([]int, len(Columns))
	for _, row := range t.rows {
		for i, cell := range row.cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var lines []string
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row.cells {
			fmt.Fprintf(&line, "%-*s  ", widths[i], cell)
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
		for _, detail := range row.details {
			lines = append(lines, textfmt.Wrap(detail, row.indent+"· ", row.indent+"  ")...)
		}
	}
	return lines
}

// add draws a call, and the callee's own calls the first time that it is met,
// so that the tree grows with the calls and not with the paths.
func (t *tree) add(call *chain.Call, indent string, last bool) {
	branch, inner := "├─ ", indent+"│  "
	if last {
		branch, inner = "└─ ", indent+"   "
	}
	service, drawnAbove := call.To, t.drawn[call.To.Index]
	t.drawn[service.Index] = true
	label := call.Callee()
	if utf8.RuneCountInString(indent) >= maxIndent { // The indentation no longer tells who calls.
		label = call.Caller() + " -> " + label
	}
	if utf8.RuneCountInString(inner) > maxIndent {
		inner = indent
	}
	next := row{cells: Cells(t.result, call, indent+branch+label), indent: inner + "   "}
	if !drawnAbove {
		next.details = t.findingNames(service)
	}
	if line := t.evidence[call]; line != "" {
		next.details = append(next.details, line)
	}
	if !drawnAbove {
		next.details = append(next.details, ServiceDetails(service)...)
	}
	next.details = append(next.details, CallDetails(call)...)
	if len(service.Calls) > 0 && drawnAbove {
		next.details = append(next.details, "its calls are shown above")
	} else if len(service.Calls) > 0 {
		next.indent = inner + "│  "
	}
	t.rows = append(t.rows, next)
	if drawnAbove {
		return
	}
	for i, onward := range service.Calls {
		t.add(onward, inner, i == len(service.Calls)-1)
	}
}

// Cells returns the figures of a call.
func Cells(result *evaluate.Result, call *chain.Call, label string) []string {
	service := call.To
	timeout, attempts, need := service.Timeout.String(), "-", "-"
	if call.From != nil {
		timeout = call.App.Narrowest().PerTry.Value.String()
		attempts = call.App.MostAttempts().String()
	}
	if call.WaitsForEver != nil {
		timeout = "none"
	}
	if service.Need > 0 {
		need = service.Need.String()
	}
	sends, _ := call.Amplification()
	return []string{label, timeout, call.Deadline().Value.String(), need, attempts, sends.String(), Source(result, call)}
}

// findingNames names the findings on a service, so that the eye finds it in the tree.
func (t *tree) findingNames(service *chain.Service) []string {
	var names phrases
	for _, finding := range t.result.Findings {
		if finding.Service == service.Name && finding.Severity != rules.Waived {
			names.add(strings.ToUpper(string(finding.Severity)) + " " + finding.Rule.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{strings.Join(names, ", ")}
}
