package report

import (
	"fmt"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

// Provenance says where a call's timeout comes from, and whether the caller's
// workloads were seen to have it. For the first service, that is its deadline.
func Provenance(result *evaluate.Result, call *chain.Call) string {
	_, source := timeoutOwner(call)
	differs := func(layer *chain.Layer) bool { return layer.PerTry.Value != call.Declared.PerTry.Value }
	switch {
	case !source.InSpec() && (call.From == nil || slices.ContainsFunc(call.App, differs)):
		return "overridden"
	case !source.InSpec() || source.Evidence == chain.Rounded:
		source = call.Declared.PerTry.Source
	case source.Evidence == chain.Derived && len(result.Graph.Obstacles) > 0:
		return "least possible, not usable"
	}
	if !Verified(result, call) {
		return source.String() + ", not verified"
	}
	return source.String() + ", in the workload"
}

// Verified reports whether a call's timeout was seen in every workload that keeps it.
func Verified(result *evaluate.Result, call *chain.Call) bool {
	owner, source := timeoutOwner(call)
	service := &result.Services[owner.Index]
	lacks := func(target *settings.Target) bool {
		return !target.Has(call) && (source.InSpec() || !target.HasForeignLimit(call))
	}
	return len(service.Targets) > 0 && len(service.Unreached) == 0 && !slices.ContainsFunc(service.Targets, lacks)
}

func timeoutOwner(call *chain.Call) (*chain.Service, chain.Source) {
	if call.From == nil {
		return call.To, call.To.Allowance().Source
	}
	return call.From, call.App.Narrowest().PerTry.Source
}

// ServiceDetails describes what a service declares beyond its timeout, and any deadline that differs from it.
func ServiceDetails(service *chain.Service) (lines []string) {
	spec := service.Spec
	var facts []string
	add := func(applies bool, fact string) {
		if applies {
			facts = append(facts, fact)
		}
	}
	add(spec.External, "external")
	add(service.Work > 0, "own work "+service.Work.String())
	add(service.P99 > 0, "p99 "+service.P99.String())
	add(spec.PropagatesDeadline, "hands on its remaining time")
	add(spec.Idempotency != "", "idempotency "+string(spec.Idempotency))
	if key := spec.Key; key != nil {
		add(key.Header != "", "key in "+key.Header)
		add(key.Retention != "", "keys kept "+string(key.Retention))
		add(key.Store != "", "key store "+string(key.Store))
	}
	if len(facts) > 0 {
		lines = append(lines, "declared, not verified: "+strings.Join(facts, ", "))
	}
	for _, deadline := range service.Deadlines {
		if line := inForce("deadline", deadline, service.Deadline); line != "" && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

func inForce(what string, limit chain.Limit, declared chain.Millis) string {
	switch {
	case limit.Source.Evidence == chain.Declared || limit.Source.Evidence == chain.Derived || limit.Value == declared:
		return ""
	case declared == 0:
		return fmt.Sprintf("%s in force is %s: %s", what, limit.Value, limit.Source)
	default:
		return fmt.Sprintf("%s in force is %s, not %s: %s", what, limit.Value, declared, limit.Source)
	}
}

// CallDetails describes a call beyond its timeout: its options, values that
// someone else has set, and each proxy on it.
func CallDetails(call *chain.Call) (lines []string) {
	add := func(line string) {
		if line != "" && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if call.From != nil {
		add(callOptions(call))
		add(retryOptions(call))
	}
	for _, layer := range call.App {
		add(inForce("timeout", layer.PerTry, call.Declared.PerTry.Value))
		add(inForce("total timeout", layer.Overall, call.Declared.Overall.Value))
		if layer.Attempts != call.Declared.Attempts {
			add(fmt.Sprintf("attempts in force are %s, not %s: %s", layer.Attempts, call.Declared.Attempts, layer.AttemptsSource))
		}
	}
	add(inForce("deadline", call.CalleeDeadline, call.To.Deadline))
	for _, hop := range call.Proxies {
		for i, layer := range hop {
			if i == 0 {
				add("via " + describeProxy(layer))
			} else {
				add("or via " + describeProxy(layer))
			}
		}
	}
	return lines
}

func callOptions(call *chain.Call) string {
	var options []string
	add := func(applies bool, option string) {
		if applies {
			options = append(options, option)
		}
	}
	add(call.Wait == chain.Optional, "optional: the caller goes on without the answer")
	add(call.Wait == chain.NoWait, "not waited for")
	add(call.Times > 1, call.Times.String()+" times in a row")
	add(call.Spec.Parallel != "", "side by side in "+call.Spec.Parallel)
	add(call.ConnectTimeout() > 0, "connects within "+call.ConnectTimeout().String())
	add(call.Declared.PerTry.Value != call.To.Timeout, "the service's own timeout is "+call.To.Timeout.String())
	add(call.Spec.Idempotency != "", "this call is declared "+string(call.Spec.Idempotency))
	add(call.Declared.StatusCheck > 0, "asks what happened ("+call.Declared.StatusCheck.String()+") before it resends")
	add(call.Spec.Client != "", "client "+string(call.Spec.Client))
	return strings.Join(options, ", ")
}

func retryOptions(call *chain.Call) string {
	layer := &call.Declared
	var options []string
	if layer.Attempts > 1 {
		jitter := "with jitter"
		if !call.Retry.Jitter {
			jitter = "without jitter"
		}
		options = append(options, "retries on "+strings.ReplaceAll(layer.RetryOn.String(), ",", ", "),
			fmt.Sprintf("waits up to %s in all, %s", layer.Backoff.Total(layer.Attempts-1), jitter))
		if call.Spec.Client == v1alpha1.ClientGRPC {
			options = append(options, "gRPC fits all its attempts into one timeout")
		}
	}
	if layer.Overall.Value > 0 {
		options = append(options, "all attempts within "+layer.Overall.Value.String())
	}
	if layer.BudgetPercent > 0 {
		options = append(options, fmt.Sprintf("retry budget %g%%", layer.BudgetPercent))
	}
	return strings.Join(options, "; ")
}

// describeProxy gives each of a proxy's figures with its source. Counts are totals.
func describeProxy(layer *chain.Layer) string {
	cited := func(text string, source chain.Source) string {
		if source.Text == "" {
			return text
		}
		return text + " (" + source.Text + ")"
	}
	parts := []string{cited("no overall limit", layer.Overall.Source)}
	if layer.Overall.Value > 0 {
		parts[0] = cited(layer.Overall.Value.String()+" overall", layer.Overall.Source)
	}
	if layer.PerTry.Value > 0 {
		parts = append(parts, cited(layer.PerTry.Value.String()+" per try", layer.PerTry.Source))
	}
	switch {
	case layer.Attempts == 1:
		parts = append(parts, cited("1 send", layer.AttemptsSource))
	case !layer.Repeats():
		parts = append(parts, cited("1 send, as it retries only what never arrived", layer.AttemptsSource))
	default:
		parts = append(parts, cited(layer.Attempts.String()+" sends on "+layer.RetryOn.String(), layer.AttemptsSource))
		if hung := layer.HungSends(); hung < layer.Sends() {
			parts = append(parts, "a callee that hangs gets "+hung.String())
		}
	}
	if layer.BudgetPercent > 0 && layer.Sends() > 1 {
		parts = append(parts, cited(fmt.Sprintf("retry budget %g%%", layer.BudgetPercent), layer.BudgetSource))
	}
	return layer.Name + ": " + strings.Join(parts, "; ")
}
