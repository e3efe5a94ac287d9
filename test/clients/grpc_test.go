// Package clients gives the settings that a budget renders to the real libraries.
package clients

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/clients"
)

// render returns a call as the chain counts it, and its service config.
func render(t *testing.T, call v1alpha1.Call) (*chain.Call, string) {
	t.Helper()
	call.To, call.Client = "callee", v1alpha1.ClientGRPC
	graph, defects := chain.New(&v1alpha1.Spec{Budget: "8760h", Chain: []v1alpha1.Entry{
		{Name: "caller", Timeout: "8000h", Calls: []v1alpha1.Call{call}},
		{Name: "callee", Timeout: call.Timeout},
	}})
	if len(defects) > 0 {
		t.Fatalf("the chain is invalid: %+v", defects)
	}
	for _, variable := range clients.NewPlan(graph).Variables[0] {
		if variable.Name == "TB_CALLEE_GRPC_SERVICE_CONFIG" {
			return variable.Call, variable.Value
		}
	}
	t.Fatalf("no service config for %+v", call)
	return nil, ""
}

type methodConfig = grpc.MethodConfig //nolint:staticcheck // Deprecated, but nothing else shows what grpc-go parsed.

// parse returns what grpc-go makes of a service config. It opens no connection.
func parse(config string) (methodConfig, error) {
	connection, err := grpc.NewClient("passthrough:///callee", grpc.WithDefaultServiceConfig(config),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return nil, errors.ErrUnsupported }))
	if err != nil {
		return methodConfig{}, err
	}
	defer connection.Close()
	connection.Connect() // A config takes effect once the name is resolved.
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(time.Millisecond) {
		if method := connection.GetMethodConfig("/any.Service/Method"); method.Timeout != nil {
			return method, nil
		}
	}
	return methodConfig{}, errors.New("no timeout is in force")
}

func some[T any](random *rand.Rand, all ...T) (chosen []T) {
	for _, one := range all {
		if random.IntN(3) == 0 {
			chosen = append(chosen, one)
		}
	}
	return chosen
}

func randomCall(random *rand.Rand) v1alpha1.Call {
	// Each order of magnitude from 1ms to hours is as likely as any other.
	millis := func(least int) string { return fmt.Sprintf("%dms", least+random.IntN(1<<random.IntN(26))) }
	maybe := func() bool { return random.IntN(2) == 0 }
	retry := &v1alpha1.Retry{MaxAttempts: 1 + random.Int32N(5), Backoff: &v1alpha1.Backoff{}}
	call := v1alpha1.Call{Timeout: v1alpha1.Timeout(millis(2)), Retry: retry}
	retry.When = some(random, v1alpha1.FailureConnect, v1alpha1.FailureReset, v1alpha1.FailureTimeout)
	if maybe() {
		retry.StatusCodes = some(random, 408, 409, 429, 500, 502, 503, 504, 400+random.Int32N(200))
	}
	if maybe() {
		retry.Backoff.Initial = v1alpha1.Duration(millis(0))
	}
	if maybe() {
		retry.Backoff.Max = v1alpha1.Duration(millis(0))
	}
	if maybe() {
		retry.BudgetPercent = 1 + random.Int32N(100)
	}
	if maybe() {
		retry.TotalTimeout = v1alpha1.Timeout(millis(2))
	}
	if random.IntN(4) == 0 {
		call.StatusCheck = &v1alpha1.StatusCheck{Timeout: v1alpha1.Timeout(millis(2))}
	}
	return call
}

func TestGRPCAcceptsEveryConfigAndStaysWithinTheCall(t *testing.T) {
	const seeds = 2000
	retrying := 0
	for seed := range uint64(seeds) {
		call, config := render(t, randomCall(rand.New(rand.NewPCG(seed, 0))))
		fail := func(problem any) { t.Fatalf("seed %d: %v\n%s", seed, problem, config) }
		method, err := parse(config)
		if err != nil {
			fail(err)
		}
		layer := &call.Declared
		if *method.Timeout != duration(layer.Window().Value) {
			fail("the deadline is not the call's window")
		}
		policy := method.RetryPolicy
		if policy == nil {
			continue
		}
		retrying++
		if chain.Count(policy.MaxAttempts) != layer.Sends() {
			fail("the attempts are not the sends that the chain counts")
		}
		if layer.StatusCheck > 0 {
			fail("gRPC would resend without the status check")
		}
		// gRPC adds up to 20% to a wait, and takes no wait of 0.
		for retry := range chain.Count(policy.MaxAttempts - 1) {
			if wait := min(policy.InitialBackoff<<retry, policy.MaxBackoff) * 6 / 5; wait > duration(layer.Backoff.Wait(retry+1))+10*time.Microsecond {
				fail(fmt.Sprintf("the wait before retry %d may be %s", retry+1, wait))
			}
		}
	}
	if retrying < seeds/10 {
		t.Errorf("only %d of %d configs have a retry policy", retrying, seeds)
	}
}

func duration(millis chain.Millis) time.Duration { return time.Duration(millis) * time.Millisecond }

// gRPC has one deadline for all attempts. At 5 x 2s, one attempt could take 10s.
func TestGRPCGivesNoAttemptMoreThanTheTimeout(t *testing.T) {
	for _, attempts := range []int{1, 5} {
		_, config := render(t, v1alpha1.Call{Timeout: "2s", Retry: &v1alpha1.Retry{MaxAttempts: int32(attempts)}})
		method, err := parse(config)
		if err != nil {
			t.Fatal(err)
		}
		if *method.Timeout != 2*time.Second {
			t.Errorf("one of %d attempts may take %s, want 2s", attempts, *method.Timeout)
		}
		if policy := method.RetryPolicy; (policy == nil) != (attempts == 1) || policy != nil && policy.MaxAttempts != attempts {
			t.Errorf("%d attempts have the retry policy %+v", attempts, policy)
		}
	}
}

// The tests above mean something only if grpc-go refuses a bad config.
func TestGRPCRefusesAPolicyOfOneAttempt(t *testing.T) {
	_, err := parse(`{"methodConfig": [{"name": [{}], "timeout": "2s", "retryPolicy":
		{"maxAttempts": 1, "initialBackoff": "1s", "maxBackoff": "1s", "backoffMultiplier": 2, "retryableStatusCodes": ["UNAVAILABLE"]}}]}`)
	if err == nil {
		t.Error("the config was accepted")
	}
}
