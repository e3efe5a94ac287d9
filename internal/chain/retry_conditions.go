package chain

import (
	"slices"
	"strings"
)

// RetryStage is how far an attempt may have got when it is retried.
type RetryStage uint8

// The stages.
const (
	// BeforeSending attempts never reached the callee.
	BeforeSending RetryStage = iota
	// AfterSending attempts were answered, or lost their connection.
	AfterSending
	// AfterTimeout attempts may also have run into the layer's limit for each try.
	AfterTimeout
)

// RetryCondition is one reason for which a layer retries.
type RetryCondition struct {
	// Name is as the layer spells it, such as 503 or connect-failure.
	Name  string
	Stage RetryStage
}

// RetryConditions is all that a layer retries on.
type RetryConditions []RetryCondition

// Has reports whether any condition is of a stage.
func (c RetryConditions) Has(stage RetryStage) bool {
	return slices.ContainsFunc(c, func(condition RetryCondition) bool { return condition.Stage == stage })
}

// With returns the conditions and more of one stage. It leaves the receiver as it is.
func (c RetryConditions) With(stage RetryStage, names ...string) RetryConditions {
	c = slices.Grow(slices.Clip(c), len(names))
	for _, name := range names {
		c = append(c, RetryCondition{Name: name, Stage: stage})
	}
	return c
}

// String lists the names.
func (c RetryConditions) String() string {
	names := make([]string, len(c))
	for i, condition := range c {
		names[i] = condition.Name
	}
	return strings.Join(names, ",")
}
