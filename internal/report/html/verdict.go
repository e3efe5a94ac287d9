package html

import (
	"fmt"

	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/report"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
	"timeoutbudget.dev/timeoutbudget/internal/textfmt"
)

// tone is a class of the style sheet. Words or a sign always go with its colour.
type tone string

const (
	toneBad     tone = "bad"
	toneCaution tone = "caution"
	toneNeutral tone = "neutral"
	toneGood    tone = "good"
)

var (
	severityTones = map[rules.Severity]tone{rules.Error: toneBad, rules.Warning: toneCaution, rules.Waived: toneNeutral}
	severitySigns = map[rules.Severity]string{rules.Error: "✕", rules.Warning: "!", rules.Waived: "–"}
)

var verdicts = map[evaluate.Verdict]struct {
	tone          tone
	label, reason string
}{
	evaluate.Fail:       {toneBad, "✕ Fails", "There is an error."},
	evaluate.Unverified: {toneCaution, "? Unverified", "No error was found, but not everything was seen."},
	evaluate.Pass:       {toneGood, "✓ Passes", "No error was found, and every call was seen."},
}

// caveats says what was taken on trust.
func caveats(result *evaluate.Result) (note string) {
	if verified, calls := result.Coverage.Seen(), len(result.Coverage); verified < calls {
		note = fmt.Sprintf(" Not seen in a workload: %d of %s.", calls-verified, textfmt.Plural(calls, "timeout"))
	}
	if len(result.Assumed) > 0 {
		note += " It rests on " + textfmt.Plural(len(result.Assumed), "assumption") + "."
	}
	return note
}

func (c *chapter) verdict() {
	const maxLinks = 8
	findings := c.budget.Findings
	verdict := c.budget.Verdict()
	words := verdicts[verdict]
	if verdict == evaluate.Pass {
		words.reason += caveats(c.budget.Result)
	}
	c.write(`<div class="verdict {}"><strong>{}</strong><div><p>{}</p>`, words.tone, words.label, words.reason)
	for i, finding := range findings[:min(len(findings), maxLinks)] {
		c.write(`<a href="#b{}f{}">{} {}</a>`, c.number, i, severitySigns[finding.Severity], report.Title(finding.Rule.Name, finding.Service))
	}
	if more := len(findings) - maxLinks; more > 0 {
		c.write(`<a href="#b{}f{}">and {} more</a>`, c.number, maxLinks, more)
	}
	c.write(`</div></div>`)
}
