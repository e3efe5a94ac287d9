package linkerd

import (
	"testing"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
)

// FuzzAnnotations checks that no text gives a figure that the arithmetic cannot take.
func FuzzAnnotations(f *testing.F) {
	for _, seed := range []string{"1500ms", "9999999999d", "500-504"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if duration, ok := parseDuration(text); ok && (duration < 0 || duration > chain.Max) {
			t.Errorf("the duration is %d ms", duration)
		}
		if low, high, ok := parseRange(text); ok && (low < 0 || !listsNumber(text, low) || !listsNumber(text, high)) {
			t.Errorf("the range is %d to %d", low, high)
		}
	})
}
