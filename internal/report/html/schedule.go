package html

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/report"
)

// schedule is the worst case of one request at one caller, in milliseconds from its arrival.
type schedule struct {
	name                  string
	limit, deadline, need chain.Millis
	// facts gives those figures in words.
	facts  string
	tracks []track
	// endless is true if a call that is waited for has no timeout.
	endless bool
}

// schedules returns the outside caller's, and that of each service that works or calls.
func schedules(result *evaluate.Result) []schedule {
	graph := result.Graph
	first := graph.First()
	entry := track{kind: awaitedTrack, label: first.Name, caption: first.Timeout.String(), late: graph.Budget}
	if known := result.Coverage.Of(graph.Entry); known != nil && known.Seen {
		entry.caption += "; seen to end at " + known.Limit.Value.String()
	}
	entry.add(attemptBar, first.Timeout, first.Timeout.String(), chain.Max)
	all := []schedule{{
		name: "outside caller", limit: graph.Budget, deadline: graph.Budget, need: first.Timeout, facts: "budget " + graph.Budget.String(),
		tracks: append([]track{entry}, innerTracks(graph.Entry, 0, graph.Budget)...),
	}}
	for _, service := range graph.Services {
		if service.Work > 0 || len(service.Calls) > 0 {
			all = append(all, scheduleOf(result, service))
		}
	}
	return all
}

func scheduleOf(result *evaluate.Result, service *chain.Service) schedule {
	s := schedule{name: service.Name, limit: service.Allowance().Value, deadline: service.EarliestDeadline().Value, need: service.Need}
	s.facts = fmt.Sprintf("limit %s, deadline %s, needs %s", s.limit, s.deadline, s.need)
	if service.Work > 0 {
		work := track{kind: awaitedTrack, label: "own work", caption: service.Work.String(), late: s.limit}
		work.add(workBar, service.Work, service.Work.String(), chain.Max)
		s.tracks = append(s.tracks, work)
	}
	if service.Spec.PropagatesDeadline {
		s.facts += "; its calls share the time that remains"
	}
	start := service.Work
	for _, group := range sideBySide(service.Calls) {
		var longest chain.Millis
		for _, call := range group {
			t := s.callTrack(call, start)
			t.seen = report.IsSeen(result, call)
			s.tracks = append(s.tracks, t)
			s.tracks = append(s.tracks, innerTracks(call, start, call.App.Narrowest().Window().OrMax())...)
			longest = max(longest, call.Load().Span)
		}
		if !service.Spec.PropagatesDeadline {
			start = start.Plus(longest)
		}
	}
	return s
}

// sideBySide groups the calls that start together, or are alternatives.
func sideBySide(calls []*chain.Call) (groups [][]*chain.Call) {
	for _, call := range calls {
		if i := slices.IndexFunc(groups, func(group []*chain.Call) bool { return call.Beside(group[0]) }); i >= 0 {
			groups[i] = append(groups[i], call)
		} else {
			groups = append(groups, []*chain.Call{call})
		}
	}
	return groups
}

func (s *schedule) callTrack(call *chain.Call, start chain.Millis) track {
	inner := chain.SpanOf(call.Proxies)
	layer := slices.MaxFunc(call.App, func(a, b *chain.Layer) int { return cmp.Compare(a.Span(inner), b.Span(inner)) })
	t := track{kind: awaitedTrack, label: call.Callee(), caption: callCaption(call, layer, inner), end: start, late: s.limit}
	if call.Wait != chain.Required {
		t.kind = looseTrack
	}
	span := layer.Span(inner)
	end := start.Plus(span.Times(call.Times))
	switch {
	case call.Wait == chain.NoWait:
		t.late = chain.Max
		t.add(openBar, end-start, "not waited for", chain.Max)
	case call.WaitsForEver != nil:
		t.caption, s.endless = "no timeout", true
		t.add(attemptBar, chain.Max, "waits for ever", chain.Max)
	case call.From.Spec.PropagatesDeadline:
		t.add(attemptBar, call.Load().Attempt, call.Load().Attempt.String(), chain.Max)
		t.add(openBar, chain.Max, "as time remains", min(end, s.deadline))
	default:
		drawn := call.Times
		if layer.Attempts.Times(call.Times) > maxAttemptBars {
			drawn = 1
		}
		for range drawn {
			t.addAttempts(layer, inner, chain.Max)
		}
		t.add(moreBar, chain.Max, (call.Times-drawn).String()+" more times", end)
	}
	return t
}

func callCaption(call *chain.Call, layer *chain.Layer, inner chain.Millis) string {
	parts := []string{attemptsCaption(layer, min(layer.PerTry.OrMax(), inner))}
	if call.Times > 1 {
		parts = append(parts, call.Times.String()+" times")
	}
	if call.Spec.Parallel != "" {
		parts = append(parts, "∥ "+call.Spec.Parallel)
	}
	if call.Spec.OneOf != "" {
		parts = append(parts, "one of "+call.Spec.OneOf)
	}
	switch call.Wait {
	case chain.Optional:
		parts = append(parts, "optional")
	case chain.NoWait:
		parts = append(parts, "not waited for")
	}
	return strings.Join(parts, ", ")
}

func attemptsCaption(layer *chain.Layer, attempt chain.Millis) string {
	text := attempt.String()
	if layer.Attempts > 1 {
		text = layer.Attempts.String() + " × " + text
	}
	if layer.Overall.Value > 0 && layer.Overall.Value != attempt {
		text += " within " + layer.Overall.Value.String()
	}
	return text
}

// innerTracks shows what happens inside a call's first attempt, which lasts for window: each
// proxy, and the callee if it has a proxy before it or works on after someone has given up.
func innerTracks(call *chain.Call, start, window chain.Millis) (tracks []track) {
	for i, hop := range call.Proxies {
		layer, inner := hop.Narrowest(), chain.SpanOf(call.Proxies[i+1:])
		t := track{kind: innerTrack, label: "via " + layer.Name, end: start, late: chain.Max, seen: true}
		if attempt := min(layer.Window().OrMax(), inner); attempt < chain.Max {
			t.caption = attemptsCaption(layer, attempt)
			t.addAttempts(layer, inner, start.Plus(window))
		} else {
			t.caption = "no limit"
			t.add(openBar, window, t.caption, chain.Max)
		}
		if layer.Window().Value == 0 && layer.Sends() > 1 {
			t.caption = layer.Sends().String() + " sends, no limit of its own"
		}
		tracks = append(tracks, t)
		window = min(window, layer.Window().OrMax())
	}
	deadline := call.Deadline().Value
	cutShort := call.Wait == chain.Required && window <= deadline
	if len(tracks) == 0 && (!cutShort || call.From == nil) {
		return nil
	}
	callee := track{kind: innerTrack, label: call.To.Name + " works", caption: "up to " + deadline.String(), end: start, late: chain.Max}
	callee.seen = slices.Contains([]chain.Evidence{chain.Configured, chain.Stated}, call.Deadline().Source.Evidence)
	callee.add(workBar, deadline, deadline.String(), chain.Max)
	if cutShort {
		callee.late = start.Plus(window)
		callee.caption += ", but abandoned at " + window.String()
	}
	return append(tracks, callee)
}
