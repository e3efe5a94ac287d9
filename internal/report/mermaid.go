package report

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
	"timeoutbudget.dev/timeoutbudget/internal/textfmt"
)

// Mermaid writes one flowchart, with a subgraph for each budget.
func Mermaid(out *bufio.Writer, report *Report) {
	fmt.Fprintln(out, "flowchart LR")
	for i, budget := range report.Budgets {
		// Identifiers are numbers, since a service may be called "end".
		id := fmt.Sprintf("b%d", i)
		fmt.Fprintf(out, "  subgraph %s[%s]\n", id, mermaidLabel(budget.Name(), string(budget.Verdict()), CallsSeen(budget.Result)))
		fmt.Fprintf(out, "    %sin([%s])\n", id, mermaidLabel("outside caller", "budget "+string(budget.Budget.Spec.Budget), budget.Budget.Spec.Scheme))
		if budget.Graph == nil {
			fmt.Fprintf(out, "    %sinvalid[%s]:::error\n", id, mermaidLabel("InvalidChain", budget.Findings[0].Message))
		} else {
			mermaidGraph(out, id, budget)
		}
		fmt.Fprintln(out, "  end")
	}
	fmt.Fprintln(out, "  classDef error fill:#fde8e8,stroke:#c81e1e,color:#000")
	fmt.Fprintln(out, "  classDef warning fill:#fdf6b2,stroke:#9f580a,color:#000")
}

func mermaidGraph(out *bufio.Writer, id string, budget Budget) {
	for _, service := range budget.Services {
		class := ""
		lines := []string{service.Name, fmt.Sprintf("timeout %s, deadline %s", service.Timeout, service.LatestDeadline().Value)}
		if service.Amplification > 1 {
			lines = append(lines, "up to "+service.Amplification.String()+" sends")
		}
		for _, finding := range budget.Findings {
			if finding.Service == service.Name && finding.Severity != rules.Waived && !slices.Contains(lines, finding.Rule.Name) {
				lines = append(lines, finding.Rule.Name)
				class = cmp.Or(class, ":::"+strings.ToLower(string(finding.Severity)))
			}
		}
		fmt.Fprintf(out, "    %ss%d[%s]%s\n", id, service.Index, mermaidLabel(lines...), class)
	}
	for call := range budget.Graph.Calls {
		from, arrow := id+"in", "-->"
		if call.From != nil {
			from = fmt.Sprintf("%ss%d", id, call.From.Index)
		}
		if call.Wait != chain.Required {
			arrow = "-.->"
		}
		standing := "plan"
		if IsSeen(budget.Result, call) {
			standing = "seen"
		}
		arrow += "|" + mermaidLabel(append(edgeLines(call), standing)...) + "|"
		fmt.Fprintf(out, "    %s %s %ss%d\n", from, arrow, id, call.To.Index)
	}
}

func edgeLines(call *chain.Call) (lines []string) {
	if call.Name != call.To.Name {
		lines = append(lines, call.Name)
	}
	for _, hop := range call.Hops() {
		layer, text := hop.MostSends(), hop.Narrowest().Window().Value.String()
		if hop.Narrowest().Window().Value == 0 || !layer.Proxy && call.WaitsForEver != nil {
			text = "no limit"
		}
		if layer.Sends() > 1 {
			text = layer.Sends().String() + " x " + text
		}
		if layer.Proxy {
			text = layer.Name + ": " + text
		}
		lines = append(lines, text)
	}
	return lines
}

// mermaidLabel quotes lines of text, with all that Mermaid or HTML could act on as entities.
func mermaidLabel(lines ...string) string {
	var label strings.Builder
	for _, line := range lines {
		if line != "" && label.Len() > 0 {
			label.WriteString("<br/>")
		}
		for _, r := range textfmt.OneLine(line) {
			if strings.ContainsRune("\"#&<>`%|\\*_$[]{};:", r) {
				fmt.Fprintf(&label, "#%d;", r)
			} else {
				label.WriteRune(r)
			}
		}
	}
	return `"` + label.String() + `"`
}
