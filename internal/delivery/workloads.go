package delivery

import (
	"slices"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/rollout"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

// timings are those of one container, over time.
type timings struct {
	// starting is what a new pod would get. template differs from it where someone else has edited a delivered ConfigMap.
	template, starting settings.Timing
	// next is what its change gives it, and wanted what other budgets are about to.
	next, wanted settings.Timing
	// running has starting, and the timings of the listed pods. ready has those of the ready ones.
	running, ready []settings.Timing
}

func (s *callSet) timingsOf(target *settings.Target) *timings {
	if known := s.timings[target]; known != nil {
		return known
	}
	t := &timings{
		template: target.Template(),
		starting: target.Starting(objects.Overlay(s.facts.Lookup, target.Workload)),
		wanted:   target.Wanted(s.facts.budgetID()),
	}
	t.next = t.template
	if change := s.changes[target.Workload.Ref]; change != nil {
		t.next = target.Starting(change.after(s.facts.Lookup))
	}
	t.running = append(t.running, t.starting)
	for _, group := range s.facts.Pods[target.PodOwner.Ref].Groups {
		timings := target.Running(&group.Pod, group.Oldest)
		t.running = append(t.running, timings...)
		if group.Ready {
			t.ready = append(t.ready, timings...)
		}
	}
	s.timings[target] = t
	return t
}

// workload returns the one holder of a target's workload, whichever budget the target is of.
func (s *callSet) workload(target *settings.Target) *rollout.Holder {
	ref := target.Workload.Ref
	if known := s.workloads[ref]; known != nil {
		return known
	}
	workload := &rollout.Holder{Pods: podKnowledge(target.PodOwner, s.facts.Pods)}
	workload.Rolling = workload.Pods != rollout.NoPods && !target.PodOwner.Progress.Uniform()
	if change := s.changes[ref]; change != nil {
		workload.Change = &change.Change
	}
	s.workloads[ref] = workload
	s.holders[workload] = holder{target: target}
	return workload
}

func podKnowledge(workload *objects.Workload, listed map[objects.Ref]objects.PodList) rollout.PodKnowledge {
	progress := workload.Progress
	pods, isListed := listed[workload.Ref]
	switch {
	case !progress.MayHavePods:
		return rollout.NoPods
	case !progress.Observed:
		return rollout.Unaccounted
	case !isListed:
		return rollout.Unlisted
	case !progress.Uniform() && pods.Count < progress.Existing: // An old ReplicaSet may be about to replace one.
		return rollout.Unaccounted
	default:
		return rollout.Listed
	}
}

// noteRetries marks the changes that add retries, and returns the budget's workloads, marked if they drop some.
func (s *callSet) noteRetries() (workloads []*rollout.Holder) {
	for _, targets := range writtenTargets(s.facts.Result) {
		workload := s.workload(targets[0])
		workloads = append(workloads, workload)
		for _, target := range targets {
			t := s.timingsOf(target)
			if workload.Change != nil && hasMoreAttempts(t.next, t.template) {
				workload.Change.AddsRetries = true
			}
			if slices.ContainsFunc(t.running, func(running settings.Timing) bool { return hasMoreAttempts(running, t.next) }) {
				workload.DropsRetries = true
			}
		}
	}
	return workloads
}

// hasMoreAttempts reports whether one timing has more attempts than another for some call that both set them for.
func hasMoreAttempts(timing, than settings.Timing) bool {
	for i, call := range timing.Calls {
		if other := than.Calls[i].Attempts; other > 0 && call.Attempts > other {
			return true
		}
	}
	return false
}
