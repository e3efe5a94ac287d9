// Package clients turns a chain into environment variables, and reads the figures in
// their values back. Each client library that has variables of its own is a value in one list.
package clients

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/diag"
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
	// alsoServes lists the other calls that it holds settings of.
	alsoServes []*chain.Call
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

	BackoffInitial Quantity = "BackoffInitial"
	BackoffMax     Quantity = "BackoffMax"
	StatusCheck    Quantity = "StatusCheck"
	// Repeats is 1 if the retry conditions include any that reach the callee.
	Repeats Quantity = "Repeats"
	// CalleeDeadline is a deadline that the caller hands to the callee.
	CalleeDeadline Quantity = "CalleeDeadline"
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

// HoldsOneNumber reports whether the whole value is one limit or count.
func (v *Variable) HoldsOneNumber() bool {
	_, isScalar := v.format.(scalar)
	return isScalar
}

// Number returns the first figure in a value, or 0.
func (v *Variable) Number(text string) int64 {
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
	if v.Call == call || slices.Contains(v.alsoServes, call) {
		return v
	}
	if i := slices.IndexFunc(v.twins, func(twin *Variable) bool { return twin.Call == call }); i >= 0 {
		return v.twins[i]
	}
	return nil
}

// Serves reports whether the variable holds a setting of a call, or for nil of the service itself.
func (v *Variable) Serves(call *chain.Call) bool { return v.serving(call) != nil }

// HoldsFigures reports whether the variable enters the arithmetic.
func (v *Variable) HoldsFigures() bool { return v.format != nil }

// Fix gives one of the variable's figures another value. at is the field that holds it, and where names that.
func (v *Variable) Fix(at diag.Field, where string, figure Figure, to int64) diag.Fix {
	format := v.serving(figure.Call).format
	if number, ok := format.(scalar); ok && number.wholeSeconds() && to > figure.Value && figure.Quantity != Deadline {
		to = int64(chain.Millis(to).CeilSeconds()) // A caller's limit that is raised must not fall short by rounding.
	}
	text := "set " + where + " " + format.advise(figure, to)
	// A variable that holds other settings too, or serves other calls, is not simply replaced.
	if number, ok := format.(scalar); ok && len(v.twins) == 0 {
		return at.Set(strconv.Quote(number.write(to))).Saying("%s", text)
	}
	return diag.Manual(at, "%s", text)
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

// JSON encodes a value that has only plain types, which cannot fail.
func JSON[T any](value T) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}
