package e2e_test

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/textfmt"
)

// await waits for a status of the current generation that has each of some
// facts: a condition as Ready=True or Injected=Paused, a rule's name, or !Rule.
func (w *world) await(name string, facts ...string) *v1alpha1.TimeoutBudget {
	w.Helper()
	var budget *v1alpha1.TimeoutBudget
	w.eventually(func() string {
		budget = &v1alpha1.TimeoutBudget{}
		if w.get(name, budget); budget.Status.ObservedGeneration != budget.Generation {
			return "the status is behind"
		}
		w.checkInvariants(budget)
		for _, fact := range facts {
			if !holds(&budget.Status, fact) {
				return fmt.Sprintf("%s does not hold:\n%+v\n%s", fact, budget.Status.Conditions, strings.Join(budget.Status.Report, "\n"))
			}
		}
		return ""
	})
	for i := range budget.Status.Findings {
		finding := &budget.Status.Findings[i]
		finding.Message, finding.Fix = textfmt.Unwrapped(finding.Message), textfmt.Unwrapped(finding.Fix)
	}
	return budget
}

// Most workloads of these tests do not state what their code does, so their budgets are at best Unverified.
const (
	// faultless has no error, and nothing that was not observed or not found.
	faultless = "Compliant=NoErrors|Unverified"
	// unobserved has no error, but such a finding.
	unobserved = "Compliant=NotObserved|WorkloadNotFound"
)

func holds(status *v1alpha1.Status, fact string) bool {
	if kind, value, isCondition := strings.Cut(fact, "="); isCondition {
		condition := meta.FindStatusCondition(status.Conditions, kind)
		return condition != nil && (string(condition.Status) == value || slices.Contains(strings.Split(value, "|"), condition.Reason))
	}
	rule, absent := strings.CutPrefix(fact, "!")
	return absent != slices.ContainsFunc(status.Findings, func(finding v1alpha1.Finding) bool { return finding.Rule == rule })
}

// checkInvariants holds for every status that any test sees.
func (w *world) checkInvariants(budget *v1alpha1.TimeoutBudget) {
	w.Helper()
	status := &budget.Status
	switch {
	case len(status.Conditions) != 4 || slices.ContainsFunc(status.Conditions, func(c metav1.Condition) bool { return c.ObservedGeneration != budget.Generation }):
		w.Fatalf("the conditions are not all there and current: %+v", status.Conditions)
	case holds(status, "Ready=True") == holds(status, "Stalled=True"):
		w.Fatalf("Ready and Stalled agree: %+v", status.Conditions)
	case holds(status, "Compliant=False") != (status.Errors > 0), holds(status, "Ready=False") && status.Errors == 0:
		w.Fatalf("%d errors, and %+v", status.Errors, status.Conditions)
	}
}

func message(budget *v1alpha1.TimeoutBudget, condition string) string {
	return textfmt.Unwrapped(meta.FindStatusCondition(budget.Status.Conditions, condition).Message)
}
