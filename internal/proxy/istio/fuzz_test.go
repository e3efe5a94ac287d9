package istio

import (
	"slices"
	"strconv"
	"testing"
)

// FuzzRetryOn checks that a status is found, and as nothing else, whatever stands before it in the list.
func FuzzRetryOn(f *testing.F) {
	f.Add("5xx,reset, 503", uint16(429))
	f.Fuzz(func(t *testing.T, text string, code uint16) {
		before, _ := parseRetryOn(text)
		conditions, codes := parseRetryOn(text + ", " + strconv.Itoa(int(code)))
		if !slices.Equal(conditions, before) || !slices.Contains(codes, int(code)) {
			t.Errorf("got %q and %d", conditions, codes)
		}
	})
}
