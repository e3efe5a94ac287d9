// Package rollout decides which changes may be written now. It keeps one invariant: no write
// makes a safe call unsafe. A call is unsafe if any caller's timeout is at or below any callee's
// deadline, counting the pods that run and those that a template would start.
//
// It reads nothing, writes nothing and has no clock.
package rollout

import "timeoutbudget.dev/timeoutbudget/internal/chain"

// Unset stands for a limit that nothing is known to set.
const Unset chain.Millis = chain.Max

// Facts is all that a plan follows from.
type Facts struct {
	// Changes are what one budget has yet to write.
	Changes []*Change
	// Calls are those of every budget that touches a workload of the changes.
	Calls []Call
	// Workloads are the ones that the budget writes, whether or not they have a change.
	Workloads []*Holder
	// Urgent writes every change at once, and gives up the invariant.
	Urgent bool
	// QueueFull is true if no further workload that serves traffic may start to roll.
	QueueFull bool
}

// Change is writes that take effect together: one workload's, or a ConfigMap's and its workloads'.
type Change struct {
	// Blocked is true if something else keeps it from being written.
	Blocked bool
	// Serving is true if it restarts ready pods.
	Serving bool
	// AddsRetries is true if it gives a call more attempts.
	AddsRetries bool
}

// Holder is what holds a limit: a workload, or a proxy.
type Holder struct {
	// Change is what would alter it, or nil.
	Change *Change
	Pods   PodKnowledge
	// Rolling is true while it may have pods of an older template.
	Rolling bool
	// DropsRetries is true while it has, or would start, pods with more attempts than it is meant to.
	DropsRetries bool
}

// PodKnowledge says what is known of a holder's pods.
type PodKnowledge uint8

// The states of knowledge.
const (
	// NoPods is for a holder that has none.
	NoPods PodKnowledge = iota
	// Unlisted pods must be listed before anything may rely on them.
	Unlisted
	// Listed pods have their limits in Limit.Running.
	Listed
	// Unaccounted is for a workload whose controller has yet to say which pods it keeps.
	Unaccounted
)

// Limit is one holder's timeout on a call, or its deadline.
type Limit struct {
	Holder *Holder
	// Now is the template's value, and Next the one that the holder's change gives it.
	Now, Next chain.Millis
	// Running holds the values of its pods. It has Unset only for a ready callee that is to get a deadline.
	Running []chain.Millis
	// Awaited is true for a callee that serves without a deadline, and is to get one.
	Awaited bool
	// Hidden is true if there may be a value that cannot be read.
	Hidden bool
	// Coming is true if another budget is about to change the value.
	Coming bool
}

// Call is a call whose answer is required, with every timeout on it and every deadline of its callee.
type Call struct {
	Timeouts, Deadlines []Limit
	// Waived is true if its budget accepts that it ends up unsafe.
	Waived bool
}
