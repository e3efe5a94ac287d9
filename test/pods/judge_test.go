//go:build pods

package pods

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// call is one whose two ends the operator writes.
type call struct {
	caller, callee string
	// slow is the account whose payments keep a long callee at work beyond shortTimeout.
	slow         account
	shortTimeout time.Duration
}

var calls = []call{
	{caller: "gateway", callee: "payments", slow: lostBeforeScheme, shortTimeout: short.Payments},
	{caller: "payments", callee: "ledger", slow: stalledInDatabase, shortTimeout: short.Ledger},
}

// outcome is a request, with what both of its ends logged about it.
type outcome struct {
	request
	// waited is by the caller's clock, and deadline is the time that the callee gave itself.
	waited, deadline time.Duration
	gaveUp           bool
}

// isInversion compares two lengths, and not two instants. A busy machine only makes a
// caller wait longer, so a request that was slow to arrive is never taken for one.
func (o outcome) isInversion() bool { return o.gaveUp && o.waited < o.deadline }

// outcomesOf returns those of the requests that reached a callee and have ended. The error names one that has yet to end.
func (a *application) outcomesOf(t *testing.T, requests []request) (outcomes []outcome, unfinished error) {
	sent, received := a.logs.byRequest(t)
	for _, r := range requests {
		caller, ended := sent[r.id]
		// Customers keep no log. A stopping pod finishes its payments, but not its reconciliation.
		if !ended && r.id != "" && r.account != "" {
			unfinished = fmt.Errorf("no caller has logged the end of %+v", r)
		}
		if callee, arrived := received[r.id]; ended && arrived {
			outcomes = append(outcomes, outcome{request: r, waited: time.Duration(caller.WaitedMs) * ms, deadline: time.Duration(callee.DeadlineMs) * ms, gaveUp: caller.GaveUp})
		}
	}
	return outcomes, unfinished
}

// takeOutcomes waits for those of the requests since it was last called.
func (a *application) takeOutcomes(t *testing.T) (outcomes []outcome) {
	requests := a.proxy.take()
	await(t, func() (unfinished error) {
		outcomes, unfinished = a.outcomesOf(t, requests)
		return unfinished
	})
	return outcomes
}

// haveInverted reports a call that has shown no inversion so far.
func (a *application) haveInverted(t *testing.T) error {
	outcomes, _ := a.outcomesOf(t, a.proxy.recorded()) // Some are always under way.
	for _, c := range calls {
		if !slices.ContainsFunc(outcomes, func(o outcome) bool { return o.service == c.callee && o.isInversion() }) {
			return fmt.Errorf("%s never gave up early on %s, though nothing was ordered", c.caller, c.callee)
		}
	}
	return nil
}

// judge checks one call's traffic during a change, and that it was fit to show an inversion.
func judge(t *testing.T, c call, outcomes []outcome, wantInversions bool) {
	var inversions []outcome
	var all, outlasting int
	pairs := map[[2]revision]bool{}
	for _, o := range outcomes {
		if o.service != c.callee {
			continue
		}
		all++
		if o.isInversion() {
			inversions = append(inversions, o)
		}
		if o.account == c.slow {
			pairs[[2]revision{o.caller, o.callee}] = true
			if o.waited > c.shortTimeout && !o.gaveUp {
				outlasting++
			}
		}
	}
	t.Logf("%s > %s: %d requests, %d slow ones answered after %s, %d pairs of revisions, %d inversions", c.caller, c.callee, all, outlasting, c.shortTimeout, len(pairs), len(inversions))

	// Old with old and new with new are two pairs.
	if len(pairs) < 3 {
		t.Errorf("old and new pods of %s and %s never met", c.caller, c.callee)
	}
	if outlasting == 0 {
		t.Errorf("%s never took longer than the short timeout, so no inversion could show", c.callee)
	}
	if wantInversions && len(inversions) == 0 {
		t.Errorf("%s never gave up early on %s, though nothing was ordered", c.caller, c.callee)
	}
	if !wantInversions && len(inversions) > 0 {
		t.Errorf("%s gave up on %s after %s, inside its deadline of %s", c.caller, c.callee, inversions[0].waited, inversions[0].deadline)
	}
}
