package delivery

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/rollout"
)

// podPoll is how soon to look again at a workload that is waited for. Most changes of its
// pods show in its status, but the end of a terminating one does not.
const podPoll = 5 * time.Second

var causes = map[rollout.Cause]string{
	rollout.CalleeFirst:  "whose pods would still be working when its new timeout ends",
	rollout.CallerFirst:  "whose pods would give up before its new deadline",
	rollout.RetriesFirst: "whose pods must stop retrying before it starts",
}

// describeWait says for whom a change waits, and what that one is doing.
func (p *planner) describeWait(change *Change, action rollout.Action, awaited holder) Hold {
	hold := p.wordWait(change, action, awaited)
	hold.IsWait = true
	switch {
	case hold.Passing:
		hold.RetryAfter = podPoll
	case len(p.Others) > 0 || action.Wait.Obstacle == rollout.OldPods: // What other budgets read wakes only them.
		hold.RetryAfter = p.slowingPoll(undeliveredSince(p.Result.Budget, p.Now))
	}
	return hold
}

func (p *planner) wordWait(change *Change, action rollout.Action, awaited holder) Hold {
	wait, waiter := action.Wait, change.Ref()
	if awaited.target == nil {
		return holdf(HeldForNeighbour, "%s is held for %s", waiter, awaited.description)
	}
	ref, cause := awaited.target.Workload.Ref, causes[wait.Cause]
	switch {
	case wait.Obstacle == rollout.HiddenValue:
		return holdf(HeldForNeighbour, "%s is held for %s, which has a limit that cannot be read", waiter, ref)
	case action.Circular:
		return holdf(NoSafeOrder, "%s is held for %s, %s, and which waits for it in turn. Change one limit at a time, or set %s to Now", waiter, ref, cause, v1alpha1.RolloutAnnotation)
	case wait.Obstacle == rollout.ComingTemplate:
		return holdf(WaitingForNeighbour, "%s waits for %s, %s. Another budget has yet to write that one", waiter, ref, cause)
	case wait.Obstacle == rollout.Template && !wait.Changing:
		return holdf(HeldForNeighbour, "%s is held for %s, %s. This budget cannot change that one's value", waiter, ref, cause)
	case wait.For.Change != nil && (wait.Obstacle == rollout.Template || !wait.For.Rolling):
		return holdf(WaitingForNeighbour, "%s waits for %s, %s. That one has yet to be written", waiter, ref, cause).passing()
	}
	podOwner := awaited.target.PodOwner
	if pods := p.Pods[podOwner.Ref]; asInPods(awaited.target, pods) != nil {
		return holdf(PodsDiffer, "%s is held for %s, %s. Something gives those pods other values than their template has", waiter, ref, cause)
	}
	isEnding := slices.ContainsFunc(p.Pods[podOwner.Ref].Groups, func(group objects.PodGroup) bool { return group.Terminating })
	if !awaited.target.Writable() && podOwner.Progress.Done() && !isEnding {
		return holdf(HeldForNeighbour, "%s is held for %s, %s. This budget does not restart that one, so run kubectl rollout restart on it", waiter, ref, cause)
	}
	state := rolloutState(podOwner, p.Pods[podOwner.Ref].Trouble)
	hold := holdf(state.Reason, "%s waits for %s, %s. That one %s", waiter, ref, cause, state.Message)
	if state.Passing {
		hold.Reason, hold.Passing = WaitingForNeighbour, true
	}
	return hold
}

func undeliveredSince(budget *v1alpha1.TimeoutBudget, now time.Time) time.Time {
	injected := lastInjected(budget)
	if injected == nil || injected.Status == metav1.ConditionTrue {
		return now
	}
	return injected.LastTransitionTime.Time
}
