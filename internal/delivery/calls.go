package delivery

import (
	"fmt"
	"slices"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/rollout"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

// holder says who a rollout.Holder is.
type holder struct {
	// target is one container of the workload, or nil for anything else.
	target *settings.Target
	// description names a proxy, or says what cannot be read.
	description string
}

// callSet turns budgets into the calls that the rollout must keep safe.
type callSet struct {
	facts *Facts
	calls []rollout.Call
	// changes holds the change that affects each workload.
	changes   map[objects.Ref]*Change
	workloads map[objects.Ref]*rollout.Holder
	holders   map[*rollout.Holder]holder
	timings   map[*settings.Target]*timings
}

func newCallSet(facts *Facts, changes []*Change) *callSet {
	set := &callSet{
		facts:     facts,
		changes:   map[objects.Ref]*Change{},
		workloads: map[objects.Ref]*rollout.Holder{},
		holders:   map[*rollout.Holder]holder{},
		timings:   map[*settings.Target]*timings{},
	}
	for _, change := range changes {
		for ref := range change.Affected {
			set.changes[ref] = change
		}
	}
	return set
}

// addBudget adds those of a budget's calls that a change has an end of.
func (s *callSet) addBudget(result *evaluate.Result) {
	for call := range result.Graph.Calls {
		callee := &result.Services[call.To.Index]
		var caller *evaluate.Service
		if call.From != nil {
			caller = &result.Services[call.From.Index]
		}
		if call.Wait != chain.Required || !s.affects(callee) && !s.affects(caller) {
			continue
		}
		deadlines := s.deadlines(result, callee)
		if proxies := s.proxyTimeouts(call); len(proxies) > 0 {
			s.calls = append(s.calls, rollout.Call{Timeouts: proxies, Deadlines: deadlines, Waived: result.Waives(rules.ProxyCutsShort, callee.Name, "")})
		}
		if caller != nil {
			s.addApplication(result, caller, call, deadlines)
		}
	}
}

func containersOf(service *evaluate.Service) []*settings.Target {
	return slices.Concat(service.Targets, service.Readers)
}

func (s *callSet) affects(service *evaluate.Service) bool {
	return service != nil && slices.ContainsFunc(containersOf(service), func(t *settings.Target) bool { return s.changes[t.Workload.Ref] != nil })
}

func (s *callSet) addApplication(result *evaluate.Result, caller *evaluate.Service, call *chain.Call, deadlines []rollout.Limit) {
	index := call.Position()
	waived := result.Waives(rules.CallerCutsShort, call.To.Name, "")
	timeouts := s.unread(result, caller)
	for _, target := range containersOf(caller) {
		timeout := s.limit(target, func(t settings.Timing) chain.Millis { return t.Calls[index].Timeout })
		timeout.Hidden = target.Hides(call) && !result.Waives(rules.NotObserved, caller.Name, target.HiddenCause())
		timeouts = append(timeouts, timeout)

		// A deadline that the caller hands to the callee is in the same pod as the timeout.
		handed := s.limit(target, func(t settings.Timing) chain.Millis { return t.Calls[index].CalleeDeadline })
		if handed.Next != rollout.Unset {
			s.calls = append(s.calls, rollout.Call{Timeouts: []rollout.Limit{timeout}, Deadlines: []rollout.Limit{handed}, Waived: waived})
		}
	}
	s.calls = append(s.calls, rollout.Call{Timeouts: timeouts, Deadlines: deadlines, Waived: waived})
}

func (s *callSet) deadlines(result *evaluate.Result, callee *evaluate.Service) []rollout.Limit {
	limits := s.unread(result, callee)
	for _, target := range containersOf(callee) {
		limit := s.deadline(target)
		limit.Hidden = target.Hides(nil) && !result.Waives(rules.NotObserved, callee.Name, target.HiddenCause())
		limits = append(limits, limit)
	}
	return limits
}

// deadline counts a ready pod without a deadline as one that never stops, if it is to get one.
// So callees go first when a budget is new, and nobody waits for one that is never written.
func (s *callSet) deadline(target *settings.Target) rollout.Limit {
	limit := s.limit(target, func(t settings.Timing) chain.Millis { return t.Deadline })
	if limit.Next == rollout.Unset && !limit.Coming {
		return limit
	}
	limit.Awaited = limit.Now == rollout.Unset && target.PodOwner.Progress.Ready > 0
	if slices.ContainsFunc(s.timingsOf(target).ready, func(t settings.Timing) bool { return t.Deadline == rollout.Unset }) {
		limit.Running = append(limit.Running, rollout.Unset)
	}
	return limit
}

func (s *callSet) limit(target *settings.Target, of func(settings.Timing) chain.Millis) rollout.Limit {
	timings := s.timingsOf(target)
	limit := rollout.Limit{Holder: s.workload(target), Now: of(timings.template), Next: of(timings.next)}
	limit.Coming = limit.Next == limit.Now && of(timings.wanted) != of(timings.starting)
	for _, timing := range timings.running {
		if value := of(timing); value != rollout.Unset {
			limit.Running = append(limit.Running, value)
		}
	}
	return limit
}

func (s *callSet) proxyTimeouts(call *chain.Call) (limits []rollout.Limit) {
	for _, hop := range call.Proxies {
		layer := hop.Narrowest()
		if window := layer.Window(); window.Value > 0 {
			proxy := s.other(fmt.Sprintf("%s, which gives up after %s (%s)", layer.Name, window.Value, window.Source))
			limits = append(limits, rollout.Limit{Holder: proxy, Now: window.Value, Next: window.Value})
		}
	}
	return limits
}

// unread returns a limit for each workload of a service that cannot be read. A budget in
// Audit mode may well name what does not exist, and that should hold up nobody else.
func (s *callSet) unread(result *evaluate.Result, service *evaluate.Service) (limits []rollout.Limit) {
	if result.Mode() != v1alpha1.ModeEnforce {
		return nil
	}
	for _, why := range service.Unread {
		limits = append(limits, s.hidden(service.Name+", whose limits are not known: "+why))
	}
	return limits
}

// addBrokenBudget stands in for the calls of an enforced budget whose chain is invalid.
// What it has delivered is still in force, and nobody can tell what calls what.
func (s *callSet) addBrokenBudget(id string, change *Change) {
	callers := []rollout.Limit{s.hidden("budget " + id + ", whose calls are not known while its chain is invalid")}
	for _, write := range change.Workloads {
		for _, target := range write.Targets {
			s.calls = append(s.calls, rollout.Call{Timeouts: callers, Deadlines: []rollout.Limit{s.deadline(target)}})
		}
	}
}

func (s *callSet) hidden(description string) rollout.Limit {
	return rollout.Limit{Holder: s.other(description), Now: rollout.Unset, Next: rollout.Unset, Hidden: true}
}

func (s *callSet) other(description string) *rollout.Holder {
	other := &rollout.Holder{}
	s.holders[other] = holder{description: description}
	return other
}
