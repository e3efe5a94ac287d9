package evaluate_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
)

func TestAWaiverOfWhatWasNotObservedCountsForTheStatusAndNotForThePage(t *testing.T) {
	for severity, want := range map[rules.Severity]struct {
		compliant metav1.ConditionStatus
		strict    evaluate.Outcome
	}{
		rules.Warning: {metav1.ConditionUnknown, evaluate.OutcomeFail},
		rules.Waived:  {metav1.ConditionTrue, evaluate.OutcomeOK},
	} {
		result := &evaluate.Result{Graph: &chain.Graph{}, Findings: []rules.Finding{{Rule: rules.Find("NotObserved"), Severity: severity}}}
		if got := result.Verdict(); got != evaluate.VerdictNotObserved {
			t.Errorf("%s: the verdict is %d", severity, got)
		}
		if got, _ := result.Compliance(); got != want.compliant {
			t.Errorf("%s: Compliant is %s", severity, got)
		}
		if got := (evaluate.Gate{Strict: true}).Outcome(result.WorstSeverity()); got != want.strict {
			t.Errorf("%s: the outcome of a strict run is %d", severity, got)
		}
	}
}
