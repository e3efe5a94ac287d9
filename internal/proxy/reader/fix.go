package reader

import (
	"strconv"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/diag"
)

// SetDuration returns the change of a field that holds a duration with a unit.
func SetDuration(at diag.Field) Change {
	return func(to int64) diag.Fix { return at.Set(OneUnit(to)) }
}

// SetRetries returns the change of a field that counts attempts without the first.
func SetRetries(at diag.Field) Change {
	return func(attempts int64) diag.Fix { return at.Set(strconv.FormatInt(attempts-1, 10)) }
}

// RemoveAll takes fields out of a block.
func RemoveAll(at func(diag.Path) diag.Field, keys []string) (fix diag.Fix) {
	for _, key := range keys {
		fix = append(fix, at(diag.Key(key)).Remove()...)
	}
	return fix
}

// OneUnit writes milliseconds in the only form that every proxy takes: one
// integer of at most five digits, and one unit. It rounds up where it must.
func OneUnit(value int64) string {
	const largest = 99999
	if value%int64(chain.Second) != 0 && value <= largest {
		return strconv.FormatInt(value, 10) + "ms"
	}
	seconds := WholeSeconds(value)
	if seconds <= largest {
		return strconv.FormatInt(seconds, 10) + "s"
	}
	return strconv.FormatInt((seconds+3599)/3600, 10) + "h"
}

// Quoted writes a number as an annotation holds it.
func Quoted(number int64) string { return strconv.Quote(strconv.FormatInt(number, 10)) }

// WholeSeconds rounds milliseconds up.
func WholeSeconds(value int64) int64 { return int64(chain.Millis(value).CeilSeconds() / chain.Second) }
