package chain

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
)

const (
	defaultInitialBackoff = 100
	defaultBackoffGrowth  = 10
)

var (
	defaultFailures    = []v1alpha1.Failure{v1alpha1.FailureConnect, v1alpha1.FailureReset, v1alpha1.FailureTimeout}
	defaultStatusCodes = []int32{429, 502, 503, 504}
	defaultConditions  = Retry{When: defaultFailures, StatusCodes: defaultStatusCodes}.conditions()
	failureStages      = map[v1alpha1.Failure]RetryStage{v1alpha1.FailureReset: AfterSending, v1alpha1.FailureTimeout: AfterTimeout}
)

// Retry holds an application's retry conditions, with the defaults filled in.
type Retry struct {
	When        []v1alpha1.Failure
	StatusCodes []int32
	Jitter      bool
}

// declareRetry fills in conditions and waits even for one attempt, because
// someone else may raise the attempts in force.
func (c *Call) declareRetry(retry *v1alpha1.Retry) {
	backoff := cmp.Or(retry.Backoff, &v1alpha1.Backoff{})
	c.Retry = Retry{When: defaultFailures, StatusCodes: defaultStatusCodes, Jitter: backoff.Jitter != "None"}
	c.Declared.RetryOn = defaultConditions
	if len(retry.When)+len(retry.StatusCodes) > 0 {
		// Sorted, so that reordering a list restarts nothing.
		c.Retry.When = slices.Compact(slices.Sorted(slices.Values(retry.When)))
		c.Retry.StatusCodes = slices.Compact(slices.Sorted(slices.Values(retry.StatusCodes)))
		c.Declared.RetryOn = c.Retry.conditions()
	}

	layer := &c.Declared
	layer.Attempts = Count(max(retry.MaxAttempts, 1))
	layer.Overall.Value = Millis(retry.TotalTimeout.Milliseconds())
	layer.BudgetPercent = float64(retry.BudgetPercent)
	layer.Backoff.Initial = defaultInitialBackoff
	if backoff.Initial != "" {
		layer.Backoff.Initial = Millis(backoff.Initial.Milliseconds())
	}
	layer.Backoff.Max = layer.Backoff.Initial * defaultBackoffGrowth
	if backoff.Max != "" {
		layer.Backoff.Max = Millis(backoff.Max.Milliseconds())
	}
}

// Failures lists the retried failures, such as "ConnectFailure,Reset".
func (r Retry) Failures() string {
	words := make([]string, len(r.When))
	for i, failure := range r.When {
		words[i] = string(failure)
	}
	return strings.Join(words, ",")
}

// Codes lists the retried statuses, such as "429,503".
func (r Retry) Codes() string {
	words := make([]string, len(r.StatusCodes))
	for i, code := range r.StatusCodes {
		words[i] = strconv.Itoa(int(code))
	}
	return strings.Join(words, ",")
}

func (r Retry) conditions() (all RetryConditions) {
	for _, failure := range r.When {
		all = all.With(failureStages[failure], string(failure))
	}
	for _, code := range r.StatusCodes {
		all = all.With(AfterSending, strconv.Itoa(int(code)))
	}
	return all
}
