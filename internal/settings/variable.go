// Package settings turns a chain into environment variables, and reads the
// variables that workloads have back into the chain.
package settings

import (
	"regexp"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
)

// Prefix begins the variables that a budget may set without consent.
const Prefix = "TB_"

// Variable is one setting that a service should have.
type Variable struct {
	Name, Value string
	// Native is true for a variable that an unmodified application reads. Where
	// someone else sets one, it outranks its TB_ twin.
	Native bool
	// Shared is true for a variable that holds other settings too.
	Shared bool
	// Call is nil for a setting of the service itself.
	Call *chain.Call
	// field is where in the service or call the variable is asked for.
	field string
	// format is nil for a variable that does not enter the arithmetic.
	format format
	// twins are what other calls ask for with the same name and value. This variable stands for them too.
	twins []*Variable
}

// format reads a value that someone else may have written.
type format interface {
	// read returns the figures in a text, and false if it makes no sense.
	read(text string) ([]Figure, bool)
	// advise says what to write so that a figure has another value.
	advise(figure Figure, to int64) string
}

// Quantity is what a figure measures.
type Quantity string

// The quantities. Those that `env` can map are named as it does.
const (
	Deadline       Quantity = "Deadline"
	Timeout        Quantity = "Timeout"
	ConnectTimeout Quantity = "ConnectTimeout"
	TotalTimeout   Quantity = "TotalTimeout"
	MaxAttempts    Quantity = "MaxAttempts"
	Retries        Quantity = "Retries"

	backoffInitial Quantity = "BackoffInitial"
	backoffMax     Quantity = "BackoffMax"
	statusCheck    Quantity = "StatusCheck"
	// repeats is 1 if the retry conditions include any that reach the callee.
	repeats Quantity = "Repeats"
	// calleeDeadline is a deadline that the caller hands to the callee.
	calleeDeadline Quantity = "CalleeDeadline"
)

// Figure is one number that a variable holds: milliseconds, or attempts in all.
type Figure struct {
	// Call is nil for the service's deadline.
	Call     *chain.Call
	Quantity Quantity
	Value    int64
}

// NeedsConsent reports whether only a workload that agrees may be given the variable.
func (v *Variable) NeedsConsent() bool { return !strings.HasPrefix(v.Name, Prefix) }

func (v *Variable) holdsOneNumber() bool {
	_, isScalar := v.format.(scalar)
	return isScalar
}

// number returns the first figure in a value, or 0.
func (v *Variable) number(text string) int64 {
	if figures, _ := v.Figures(text); len(figures) > 0 {
		return figures[0].Value
	}
	return 0
}

// Figures returns the numbers in a value of the variable, and false if it makes no sense.
func (v *Variable) Figures(text string) ([]Figure, bool) {
	if v.format == nil {
		return nil, true
	}
	figures, ok := v.format.read(text)
	for _, twin := range v.twins {
		more, alsoOK := twin.Figures(text)
		figures, ok = append(figures, more...), ok && alsoOK
	}
	return figures, ok
}

// serving returns the variable as a call asks for it, or nil if the call does not.
// A nil call stands for the service itself.
func (v *Variable) serving(call *chain.Call) *Variable {
	if calls, isSpring := v.format.(springFormat); v.Call == call || isSpring && slices.Contains(calls, call) {
		return v
	}
	if i := slices.IndexFunc(v.twins, func(twin *Variable) bool { return twin.Call == call }); i >= 0 {
		return v.twins[i]
	}
	return nil
}

// SatisfiedBy reports whether a text sets all that the variable would.
func (v *Variable) SatisfiedBy(text string) bool {
	if text == v.Value || v.format == nil {
		return text == v.Value
	}
	wanted, _ := v.Figures(v.Value)
	found, ok := v.Figures(text)
	return ok && slices.Equal(found, wanted)
}

var numberOrDuration = regexp.MustCompile(`^(-?[0-9]{1,12}(\.[0-9]{1,9})?|([0-9]{1,12}(\.[0-9]{1,9})?(ms|s|m|h)){1,4})$`)

// Printable returns a value that was read from a workload if it is a number or a
// duration. Anything else may be a password, so it gives a stand-in.
func Printable(value string) string {
	if numberOrDuration.MatchString(value) {
		return value
	}
	return "(text)"
}
