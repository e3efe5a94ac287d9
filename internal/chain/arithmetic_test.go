package chain_test

import (
	"cmp"
	"slices"
	"testing"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/spectest"
)

// oracle works the figures out the plain way, from the spec, sharing no code with the package.
type oracle struct{ *v1alpha1.Spec }

func (o oracle) entry(name v1alpha1.Name) *v1alpha1.Entry {
	return &o.Chain[slices.IndexFunc(o.Chain, func(e v1alpha1.Entry) bool { return e.Name == name })]
}

func (o oracle) attempt(call v1alpha1.Call) int64 {
	return cmp.Or(call.Timeout, o.entry(call.To).Timeout).Milliseconds()
}

func (o oracle) span(call v1alpha1.Call) int64 {
	var check, elapsed int64
	if call.StatusCheck != nil {
		check = call.StatusCheck.Timeout.Milliseconds()
	}
	elapsed = o.attempt(call)
	if retry := call.Retry; retry != nil {
		wait := retry.Backoff.Initial.Milliseconds()
		longest := 10 * wait
		if retry.Backoff.Max != "" {
			longest = retry.Backoff.Max.Milliseconds()
		}
		for range retry.MaxAttempts - 1 {
			elapsed += check + min(wait, longest) + o.attempt(call)
			wait *= 2
		}
		if retry.TotalTimeout != "" {
			elapsed = min(elapsed, retry.TotalTimeout.Milliseconds())
		}
	}
	return (elapsed + check) * int64(max(call.Times, 1))
}

func (o oracle) need(entry v1alpha1.Entry) int64 {
	var sequential, longest int64
	groups := map[string]int64{}
	for _, call := range entry.Calls {
		if call.Wait == "None" {
			continue
		}
		if longest = max(longest, o.attempt(call)); call.Parallel == "" {
			sequential += o.span(call)
		} else {
			groups[call.Parallel] = max(groups[call.Parallel], o.span(call))
		}
	}
	if entry.PropagatesDeadline {
		return entry.Work.Milliseconds() + longest
	}
	for _, span := range groups {
		sequential += span
	}
	return entry.Work.Milliseconds() + sequential
}

func (o oracle) deadline(entry v1alpha1.Entry) int64 {
	timeout := entry.Timeout.Milliseconds()
	margin, isPercent := map[v1alpha1.Margin]int64{"": timeout * 5 / 100, "1%": timeout / 100, "25%": timeout / 4, "50%": timeout / 2}[o.Margin]
	if !isPercent {
		margin = v1alpha1.Duration(o.Margin).Milliseconds()
	}
	deadline := timeout - max(1, min(margin, timeout/2))
	if need := o.need(entry); need > deadline && need < timeout {
		return need
	}
	return deadline
}

type worst struct{ sends, layers int64 }

// walk visits every path, one by one.
func (o oracle) walk(name v1alpha1.Name, here worst, found map[v1alpha1.Name]worst) {
	found[name] = worst{max(found[name].sends, here.sends), max(found[name].layers, here.layers)}
	for _, call := range o.entry(name).Calls {
		next := here
		if retry := call.Retry; retry != nil && retry.MaxAttempts > 1 {
			if onlyConnect := slices.Equal(retry.When, []v1alpha1.Failure{"ConnectFailure"}) && len(retry.StatusCodes) == 0; !onlyConnect {
				next = worst{here.sends * int64(retry.MaxAttempts), here.layers + 1}
			}
		}
		o.walk(call.To, next, found)
	}
}

func (o oracle) unsafe(call v1alpha1.Call) bool {
	callee := o.entry(call.To)
	idempotency := cmp.Or(call.Idempotency, callee.Idempotency, "None")
	return idempotency == "None" || idempotency == "PassThrough" && slices.ContainsFunc(callee.Calls, o.unsafe)
}

func build(t testing.TB, spec *v1alpha1.Spec) *chain.Graph {
	t.Helper()
	graph, defects := chain.New(spec)
	if len(defects) > 0 {
		t.Fatalf("defects: %v", defects)
	}
	return graph
}

func TestArithmeticAgreesWithAWalkOfEveryPath(t *testing.T) {
	for seed := range 5000 {
		generator := spectest.New(seed)
		generator.MaxServices = 10
		o := oracle{generator.Spec()}
		paths := map[v1alpha1.Name]worst{}
		o.walk(o.Chain[0].Name, worst{sends: 1}, paths)
		for i, service := range build(t, o.Spec).Services {
			entry := o.Chain[i]
			got := [4]int64{int64(service.Need), int64(service.Deadline), int64(service.Amplification), int64(service.RetryingLayers)}
			if want := [4]int64{o.need(entry), o.deadline(entry), paths[entry.Name].sends, paths[entry.Name].layers}; got != want {
				t.Fatalf("seed %d, %s: need, deadline, sends and layers are %v, want %v", seed, entry.Name, got, want)
			}
			for j, call := range service.Calls {
				if got, want := call.FirstUnsafeToRepeat() != nil, o.unsafe(entry.Calls[j]); got != want {
					t.Fatalf("seed %d, %s to %s: unsafe is %t, want %t", seed, entry.Name, call.Name, got, want)
				}
			}
		}
	}
}

func TestCallerNeedAgreesWithAddingUpAgain(t *testing.T) {
	for seed := range 1000 {
		generator := spectest.New(seed)
		for _, service := range build(t, generator.Spec()).Services {
			for _, call := range service.Calls {
				changed := chain.Load{Attempt: chain.Millis(generator.IntN(9000)), Span: chain.Millis(generator.IntN(30_000))}
				want := service.NeedWith(func(other *chain.Call) chain.Load {
					if other == call {
						return changed
					}
					return other.Load()
				})
				if got := call.CallerNeed((*chain.Call).Load)(changed); got != want {
					t.Fatalf("seed %d, %s to %s: the need is %s, want %s", seed, service.Name, call.Name, got, want)
				}
			}
		}
	}
}

func TestNothingOverflowsAtTheBoundsOfTheSchema(t *testing.T) {
	for _, derived := range []bool{false, true} {
		spec := spectest.Largest()
		for i := range spec.Chain {
			if derived {
				spec.Chain[i].Timeout = ""
			}
		}
		graph := build(t, spec)
		for _, service := range graph.Services {
			for _, figure := range []int64{int64(service.Timeout), int64(service.Need), int64(service.Deadline), int64(service.Amplification)} {
				if figure < 1 || figure > chain.Max {
					t.Fatalf("derived %t: %s has the figure %d", derived, service.Name, figure)
				}
			}
		}
		if graph.First().Need != chain.Max || graph.Amplification() != chain.Max || derived != (len(graph.Obstacles) > 0) {
			t.Errorf("derived %t: need %d, amplification %d, %d obstacles", derived, graph.First().Need, graph.Amplification(), len(graph.Obstacles))
		}
	}
}

func TestLeavingGivesTheLeastTimeoutWithThatRoom(t *testing.T) {
	for _, margin := range []chain.Margin{{Percent: 1}, {Percent: 5}, {Percent: 33}, {Percent: 50}, {}, {Fixed: 7}, {Fixed: 900}} {
		for room := range chain.Millis(2500) {
			timeout := margin.Leaving(room)
			if timeout-margin.Of(timeout) < room || timeout > chain.MinTimeout && timeout-1-margin.Of(timeout-1) >= room {
				t.Fatalf("%+v leaving %d gives %d", margin, room, timeout)
			}
		}
	}
}

func TestMillisReadBackAsWritten(t *testing.T) {
	for value, want := range map[chain.Millis]string{2: "2ms", 999: "999ms", 1000: "1s", 1050: "1.05s", 14250: "14.25s", 90_000: "90s", 3_600_001: "3600.001s", chain.MaxTimeout: "8760h"} {
		if got := value.String(); got != want || v1alpha1.Duration(got).Milliseconds() != int64(value) {
			t.Errorf("%d is written %q, want %q", int64(value), got, want)
		}
	}
}
