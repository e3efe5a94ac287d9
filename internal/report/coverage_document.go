package report

import (
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
	"timeoutbudget.dev/timeoutbudget/internal/textfmt"
)

// CoverageDocument counts the calls whose limit is a fact.
type CoverageDocument struct {
	Seen  int `json:"seen"`
	Calls int `json:"calls"`
}

// CallDocument names a call. From is empty for the one from outside.
type CallDocument struct {
	From string `json:"from"`
	To   string `json:"to"`
	Name string `json:"name"`
}

// SeenDocument is a call whose limit is a fact.
type SeenDocument struct {
	CallDocument
	// LimitMs is null if the application is seen to wait for ever.
	LimitMs  *chain.Millis `json:"limitMs"`
	Evidence string        `json:"evidence"`
	Source   string        `json:"source"`
	// Proxy is absent if the limit is the application's own.
	Proxy string `json:"proxy,omitempty"`
}

// UnseenDocument is a call whose limit is only the plan, with the cheapest way to make it seen.
type UnseenDocument struct {
	CallDocument
	Fix string `json:"fix"`
	Position
}

// gapLine is a Gap in words.
type gapLine struct {
	Position
	subject, fix string
}

func (b *BudgetDocument) addCoverage(budget Budget) {
	b.Coverage = CoverageDocument{Seen: budget.Coverage.Seen(), Calls: len(budget.Coverage)}
	b.SeenCalls, b.UnseenCalls, b.reason = []SeenDocument{}, []UnseenDocument{}, Reason(budget.Result)
	for i := range budget.Coverage {
		known := &budget.Coverage[i]
		call := CallDocument{To: known.Call.To.Name, Name: known.Call.Name}
		if known.Call.From != nil {
			call.From = known.Call.From.Name
		}
		if !known.Seen {
			b.UnseenCalls = append(b.UnseenCalls, UnseenDocument{call, known.Fix.String(), budget.LocateFix(known)})
			continue
		}
		seen := SeenDocument{CallDocument: call, Evidence: evidenceWords[known.Limit.Source.Evidence], Source: known.Limit.Source.String(), Proxy: known.Proxy}
		if known.Limit.Value > 0 {
			seen.LimitMs = new(known.Limit.Value)
		}
		b.SeenCalls = append(b.SeenCalls, seen)
	}
	for _, gap := range Gaps(budget.Result) {
		b.gaps = append(b.gaps, gapLine{budget.LocateFix(gap.Calls[0]), gap.Subject(), textfmt.OneLine(gap.Fix)})
	}
}

// unverified stands among the rules in the formats that know only findings. It cannot be waived.
var unverified = rules.Rule{
	Name: string(evaluate.Unverified), Severity: rules.Warning,
	Summary: "No error was found, but a call's limit is not seen, or something could not be checked.",
	Why:     "A limit that is only the plan says nothing of what the system does.",
	Fix:     "Make each call seen in the way that the result names, and clear or waive NotObserved and WorkloadNotFound.",
}

// unverifiedSeverity is an error where an unverified budget fails the run.
func (d *Document) unverifiedSeverity() rules.Severity {
	if d.Gate.Fails(evaluate.Unverified, false) {
		return rules.Error
	}
	return rules.Warning
}

func (b *BudgetDocument) position() Position { return Position{File: b.File, Line: b.Line} }

// unverifiedBody is the reason, and a line for each gap.
func (b *BudgetDocument) unverifiedBody() string {
	lines := []string{b.reason}
	for _, gap := range b.gaps {
		lines = append(lines, gap.before("Not seen: "+gap.subject+": "+gap.fix))
	}
	return strings.Join(lines, "\n")
}

// markRepeats notes on each NotObserved which earlier budget has said the same.
func (d *Document) markRepeats() {
	saidBy := map[[2]string]string{}
	for _, budget := range d.Budgets {
		for i := range budget.Findings {
			finding := &budget.Findings[i]
			if finding.Cause == "" || finding.Severity == rules.Waived {
				continue
			}
			key := [2]string{finding.Cause, finding.Message}
			if finding.saidBy = saidBy[key]; finding.saidBy == "" {
				saidBy[key] = budget.id()
			}
		}
	}
}

// newFindings leaves out what an earlier budget has said.
func (b *BudgetDocument) newFindings() []FindingDocument {
	return slices.DeleteFunc(slices.Clone(b.Findings), func(f FindingDocument) bool { return f.saidBy != "" })
}
