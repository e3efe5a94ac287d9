package e2e_test

import "testing"

func TestTheVerdictFollowsWhatTheCodeIsStatedToDo(t *testing.T) {
	w := delivered(t)
	equal(w, "the calls seen", w.await("pay", "Ready=True", "Compliant=Unverified").Status.Seen, "0/3")
	w.contains(flat(w.kubectl("describe", "tb")), "Verdict: Unverified", "timeoutbudget.dev/in-code")

	state := func(deployment, text string) {
		w.kubectl("annotate", "--overwrite", "deployment/"+deployment, "timeoutbudget.dev/in-code="+text)
	}
	state("gateway", "variables")
	state("payments", "variables")
	status := w.await("pay", "Compliant=True").Status
	equal(w, "the verdict", []string{status.Verdict, status.Seen}, []string{"Pass", "3/3"})
	equal(w, "restarts", w.restartsOf("payments"), 1)

	state("payments", "ledger: {timeout: none}")
	w.await("pay", "Ready=True", "Compliant=False", "NoTimeout")
	state("payments", "ledger: {timeout: soon}")
	equal(w, "the cause", w.await("pay", "Compliant=NotObserved").Status.Findings[0].Cause, "Malformed")
}

func TestARaiseIsHeldForATimeoutInTheCode(t *testing.T) {
	w := delivered(t)
	w.kubectl("annotate", "deployment/payments", "timeoutbudget.dev/in-code=ledger: {timeout: 5s}")
	w.rest()
	w.apply(ledgerChain("timeout: 8s, workloads: [{}]"))
	w.awaitHeld(w.heldFor("ledger", "Deployment NS/payments"), "ledger", "TB_DEADLINE_MS=4750")
}
