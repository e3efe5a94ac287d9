package rollout

import (
	"slices"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
)

// Cause is why a change waits for a holder.
type Cause uint8

// The causes.
const (
	// CalleeFirst is for a callee that would still be working when the new timeout ends.
	CalleeFirst Cause = iota
	// CallerFirst is for a caller that would give up before the new deadline.
	CallerFirst
	// RetriesFirst is for a workload whose retries must go before new ones come.
	RetriesFirst
)

// Obstacle is what it is about a holder that stands in the way.
type Obstacle uint8

// The obstacles.
const (
	// OldPods end when the holder's rollout does.
	OldPods Obstacle = iota
	// Template is a value that someone must change.
	Template
	// ComingTemplate is one that another budget is about to change.
	ComingTemplate
	// HiddenValue is one that cannot be read.
	HiddenValue
)

// Wait is what keeps a change from being written.
type Wait struct {
	For      *Holder
	Cause    Cause
	Obstacle Obstacle
	// Changing is true if the holder's own change alters the limit that is in the way.
	Changing bool
}

// tightening is a change that brings one end of a call closer to the other: a shorter timeout,
// or a longer deadline. No other change can make a call unsafe.
type tightening struct {
	own, other *Limit
	cause      Cause
}

// tightenings returns those of each change, one for each limit at the other end of the call.
func tightenings(calls []Call) map[*Change][]tightening {
	all := map[*Change][]tightening{}
	for _, call := range calls {
		for i := range call.Timeouts {
			for j := range call.Deadlines {
				timeout, deadline := &call.Timeouts[i], &call.Deadlines[j]
				if call.Waived && timeout.Next <= deadline.Next && deadline.Next != Unset {
					continue
				}
				if timeout.Next < timeout.Now {
					all[timeout.Holder.Change] = append(all[timeout.Holder.Change], tightening{own: timeout, other: deadline, cause: CalleeFirst})
				}
				if deadline.Next > deadline.Now {
					all[deadline.Holder.Change] = append(all[deadline.Holder.Change], tightening{own: deadline, other: timeout, cause: CallerFirst})
				}
			}
		}
	}
	return all
}

// breaks reports whether the call is safe with a value of the other end now, and would not be afterwards.
func (t tightening) breaks(other chain.Millis) bool {
	if t.cause == CalleeFirst {
		return isSafe(t.own.Now, other) && !isSafe(t.own.Next, other)
	}
	return isSafe(other, t.own.Now) && !isSafe(other, t.own.Next)
}

func isSafe(timeout, deadline chain.Millis) bool { return timeout == Unset || timeout > deadline }

// isLocal reports whether both ends are in one pod, where old and new values never meet.
func (t tightening) isLocal() bool { return t.own.Holder == t.other.Holder }

// obstacle returns what is in the way of the tightening, if anything is. otherWritten
// says whether the other end's own change has been written before this one.
func (t tightening) obstacle(otherWritten bool) (Obstacle, bool) {
	switch templateBreaks := t.breaksTemplate(otherWritten); {
	case t.other.Hidden && t.own.Now != Unset:
		return HiddenValue, true
	case templateBreaks && t.other.Coming:
		return ComingTemplate, true
	case templateBreaks:
		return Template, true
	default:
		return OldPods, t.breaksOldPods(otherWritten)
	}
}

func (t tightening) breaksTemplate(otherWritten bool) bool {
	switch {
	case t.isJoint():
		timeout, deadline := t.own, t.other
		if t.cause == CallerFirst {
			timeout, deadline = deadline, timeout
		}
		return deadline.Next != Unset && isSafe(timeout.Now, deadline.Now) && !isSafe(timeout.Next, deadline.Next)
	case otherWritten:
		return t.other.Next != Unset && t.breaks(t.other.Next)
	default:
		return t.breaksValueNow()
	}
}

func (t tightening) breaksOldPods(otherWritten bool) bool {
	isReplaced := otherWritten || t.isJoint()
	if t.isLocal() || isReplaced && t.other.Holder.Pods == NoPods {
		return false
	}
	return t.other.Holder.Pods == Unaccounted || slices.ContainsFunc(t.other.Running, t.breaks) || isReplaced && t.breaksValueNow()
}

// breaksValueNow does not count a callee that has no deadline, unless one is awaited.
func (t tightening) breaksValueNow() bool {
	return (t.other.Now != Unset || t.other.Awaited) && t.breaks(t.other.Now)
}

// isJoint reports whether one change alters both ends.
func (t tightening) isJoint() bool { return t.own.Holder.Change == t.other.Holder.Change }
