package rules

import (
	"fmt"

	"timeoutbudget.dev/timeoutbudget/internal/diag"
)

var waiverExpired = Rule{
	Name: "WaiverExpired", Severity: Error, Unwaivable: true,
	Summary: "A waiver's last day has passed.",
	Why:     "The risk was accepted for a time. This fails check and Compliant. An unchanged budget is still delivered, so that nothing freezes at midnight, but no edit is.",
	Fix:     "Fix what was waived and remove the waiver, or extend it.",
	Example: `
budget: 20s
chain:
- {name: checkout, timeout: 15s, calls: [{to: payments, retry: {maxAttempts: 2}}]}
- {name: payments, timeout: 5s}
waivers:
- {rule: UnsafeRetry, service: payments, reason: PAY-812, expires: 2024-06-30}`,
}

func expiredWaiver(waiver *Waiver) Finding {
	fix := "fix what it waives and remove it, or set a later date"
	if waiver.Matches == 0 {
		fix = "remove it, since it matches no finding"
	}
	return Finding{
		Message: fmt.Sprintf("the waiver of %s expired after %s", waiver.Subject(), waiver.LastDay()),
		Fixes:   []diag.Fix{diag.Manual(waiver.field.At("expires"), "%s", fix)},
	}.of(&waiverExpired)
}
