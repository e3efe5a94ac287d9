package html

import "timeoutbudget.dev/timeoutbudget/internal/chain"

// track is one row of a schedule.
type track struct {
	kind           trackKind
	label, caption string
	bars           []bar
	// seen is true if the row draws a fact, and false if only the plan.
	seen bool
	// end is when the row is over, and late from when it takes time that nobody waits for.
	end, late chain.Millis
}

type bar struct {
	kind       barKind
	start, end chain.Millis
	label      string
}

// The kinds are classes of the style sheet.
type (
	trackKind string
	barKind   string
)

const (
	awaitedTrack trackKind = "awaited"
	looseTrack   trackKind = "loose"
	innerTrack   trackKind = "inner"

	workBar    barKind = "work"
	attemptBar barKind = "attempt"
	waitBar    barKind = "wait"
	checkBar   barKind = "check"
	moreBar    barKind = "more"
	openBar    barKind = "open"
	overrunBar barKind = "overrun"
)

// maxAttemptBars is the most attempts that a row draws one by one. The rest are one bar.
const maxAttemptBars = 10

// addAttempts appends one run of a layer, which takes what Layer.Span says unless it is cut off at stop.
func (t *track) addAttempts(layer *chain.Layer, inner, stop chain.Millis) {
	end := min(stop, t.end.Plus(layer.Span(inner)-layer.StatusCheck))
	attempt := min(layer.Window().OrMax(), inner)
	for n := chain.Count(1); n <= layer.Attempts && t.end < end; n++ {
		if n > 1 {
			t.add(checkBar, layer.StatusCheck, layer.StatusCheck.String(), end)
			t.add(waitBar, layer.Backoff.Wait(n-1), "", end)
		}
		if n == maxAttemptBars && n < layer.Attempts {
			t.add(moreBar, chain.Max, "more attempts and waits", end)
			break
		}
		t.add(attemptBar, attempt, min(attempt, end-t.end).String(), end)
	}
	t.add(checkBar, layer.StatusCheck, layer.StatusCheck.String(), stop)
}

// add appends a bar, as far as it lies before stop.
func (t *track) add(kind barKind, length chain.Millis, label string, stop chain.Millis) {
	if end := min(t.end.Plus(length), stop); end > t.end {
		t.bars = append(t.bars, bar{kind: kind, start: t.end, end: end, label: label})
		t.end = end
	}
}

// splitAt marks the part of a bar that comes too late. Waits and status checks keep their shape.
func (b bar) splitAt(late chain.Millis) []bar {
	if b.end <= late || b.kind == waitBar || b.kind == checkBar {
		return []bar{b}
	}
	if b.start >= late {
		b.kind = overrunBar
		return []bar{b}
	}
	return []bar{{kind: b.kind, start: b.start, end: late, label: b.label}, {kind: overrunBar, start: late, end: b.end}}
}
