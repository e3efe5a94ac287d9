package formats_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"timeoutbudget.dev/timeoutbudget/test/controlplane"
)

// readPage parses a page, and checks what holds for every one: it runs and loads nothing, and its links lead somewhere.
func readPage(t *testing.T, text string) *html.Node {
	t.Helper()
	for _, unwanted := range []string{"<script", "<link", " src=", "@import", "://", "{}", "NaN", "Inf%", ":-"} {
		if strings.Contains(text, unwanted) {
			t.Errorf("the page holds %q", unwanted)
		}
	}
	page, err := html.Parse(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	anchors := map[string]int{}
	for node := range page.Descendants() {
		anchors["#"+attribute(node, "id")]++
	}
	for node := range page.Descendants() {
		if link := attribute(node, "href"); link != "" && anchors[link] != 1 {
			t.Errorf("the link %s has %d targets", link, anchors[link])
		}
	}
	return page
}

func pageOf(t *testing.T, spec string) *html.Node {
	t.Helper()
	return readPage(t, run(t, folderWith(t, "budget.yaml", budgetWith(spec)), "explain", "-o", "html", "."))
}

func attribute(node *html.Node, name string) string {
	for _, attribute := range node.Attr {
		if attribute.Key == name {
			return attribute.Val
		}
	}
	return ""
}

func withClass(root *html.Node, class string) (nodes []*html.Node) {
	for node := range root.Descendants() {
		if slices.Contains(strings.Fields(attribute(node, "class")), class) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func textOf(root *html.Node) string {
	var text strings.Builder
	for node := range root.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		}
	}
	return text.String()
}

func TestTimeline(t *testing.T) {
	for name, test := range map[string]struct {
		caller, outcome string
		rows            []string
	}{
		"calls follow the work, and a group takes its longest": {
			"work: 1s, calls: [{to: b, parallel: p}, {to: b, name: next}, {to: b, name: long, timeout: 3s, parallel: p}]", "4s to spare",
			[]string{"work from 0s to 1s", "attempt from 1s to 3s", "attempt from 1s to 4s", "attempt from 4s to 6s"},
		},
		"a status check follows each attempt": {
			"calls: [{to: b, statusCheck: {timeout: 1s}, retry: {maxAttempts: 2}}]", "3.9s to spare",
			[]string{"attempt from 0s to 2s, check from 2s to 3s, wait from 3s to 3.1s, attempt from 3.1s to 5.1s, check from 5.1s to 6.1s"},
		},
		"the total timeout ends the attempts": {
			"calls: [{to: b, retry: {maxAttempts: 5, totalTimeout: 3s}}]", "7s to spare",
			[]string{"attempt from 0s to 2s, wait from 2s to 2.1s, attempt from 2.1s to 3s"},
		},
		"the overrun starts at the limit": {
			"calls: [{to: b, timeout: 4s, times: 3}]", "overruns by 2s",
			[]string{"attempt from 0s to 4s, attempt from 4s to 8s, attempt from 8s to 10s, overrun from 10s to 12s"},
		},
		"many repeats are one bar": {
			"calls: [{to: b, times: 1000}]", "overruns by 1990s",
			[]string{"attempt from 0s to 2s, more from 2s to 10s, overrun from 10s to 2000s"},
		},
		"only a call that is not waited for takes no time": {
			"calls: [{to: b, wait: None, timeout: 20s}, {to: b, name: hint, wait: Optional}, {to: b, name: last}]", "6s to spare",
			[]string{"open from 0s to 20s", "attempt from 0s to 2s", "attempt from 2s to 4s"},
		},
		"a propagated deadline ends the attempts": {
			"propagatesDeadline: true, calls: [{to: b, retry: {maxAttempts: 9}}, {to: b, name: next}]", "8s to spare",
			[]string{"attempt from 0s to 2s, open from 2s to 9.5s", "attempt from 0s to 2s"},
		},
		"a callee works on after its caller has left": {
			"calls: [{to: b, timeout: 1s}]", "a call is cut short",
			[]string{"attempt from 0s to 1s", "work from 0s to 1s, overrun from 1s to 1.9s"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			schedule := withClass(pageOf(t, "budget: 20s, chain: [{name: a, timeout: 10s, "+test.caller+"}, {name: b, timeout: 2s}]"), "schedule")[1]
			mustContain(t, textOf(schedule), test.outcome)
			if rows := rowsOf(schedule); !slices.Equal(rows, test.rows) {
				t.Errorf("the rows are %q, want %q", rows, test.rows)
			}
		})
	}
}

// rowsOf returns what each bar of a schedule says of itself.
func rowsOf(schedule *html.Node) (rows []string) {
	for _, track := range withClass(schedule, "track") {
		var bars []string
		for node := range track.Descendants() {
			if title := attribute(node, "title"); title != "" {
				bars = append(bars, title)
			}
		}
		rows = append(rows, strings.Join(bars, ", "))
	}
	return rows
}

func TestAProxyIsDrawnInsideItsCall(t *testing.T) {
	page := readPage(t, run(t, "testdata", "explain", "-o", "html", "--name", "pay", "."))
	want := []string{"attempt from 0s to 3s", "attempt from 0s to 3s", "work from 0s to 3s, overrun from 3s to 3.8s"}
	schedule := withClass(page, "schedule")[1]
	mustContain(t, textOf(schedule), "via Istio sidecar")
	if rows := rowsOf(schedule)[:len(want)]; !slices.Equal(rows, want) {
		t.Errorf("the rows are %q, want %q", rows, want)
	}
}

func TestThePageTellsFactsFromThePlanInWords(t *testing.T) {
	folder := folderWith(t, "a.yaml", budgetWith(`budget: 20s, chain: [
    {name: a, timeout: 10s, workloads: [{}], calls: [{to: b}, {to: c}]}, {name: b, timeout: 2s}, {name: c, timeout: 3s}]`)+`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: a, annotations: {timeoutbudget.dev/in-code: "b: {timeout: 2s}"}}
spec: {template: {spec: {containers: [{name: app}]}}}
`)
	page := readPage(t, run(t, folder, "explain", "-o", "html", "."))
	boxes, tracks := withClass(page, "box"), withClass(withClass(page, "schedule")[1], "track")
	mustContain(t, textOf(withClass(page, "verdict")[0]), "1 of 3 calls seen")
	mustContain(t, textOf(boxes[2]), "seen: 2s")
	mustContain(t, textOf(boxes[3]), "not seen")
	mustContain(t, textOf(tracks[0]), "seen 2s")
	mustContain(t, textOf(tracks[1]), "plan 3s")
	mustContain(t, textOf(withClass(page, "unseen")[0]), "a -> c")
}

func TestBarsAreToScale(t *testing.T) {
	page := readPage(t, run(t, controlplane.Root("examples"), "explain", "-o", "html", "payment"))
	schedules := withClass(page, "schedule")
	timeouts := []float64{15, 10, 5}
	if len(schedules) != len(timeouts) {
		t.Fatalf("there are %d schedules, want %d", len(schedules), len(timeouts))
	}
	for i, schedule := range schedules {
		var left, width float64
		if _, err := fmt.Sscanf(attribute(withClass(schedule, "attempt")[0], "style"), "left:%f%%;width:%f%%", &left, &width); err != nil {
			t.Fatal(err)
		}
		if want := timeouts[i] / 20 * 100; left != 0 || math.Abs(width-want) > 0.01 {
			t.Errorf("bar %d starts at %g%% and takes %g%%, want 0%% and %g%%", i, left, width, want)
		}
	}
}

// Each service calls the next two, which gives more than 2^60 paths, and sums that saturate.
func TestThePageGrowsWithCallsAndNotWithPaths(t *testing.T) {
	pageWith := func(services int) (*html.Node, int) {
		entries := make([]string, services)
		for i := range entries {
			var calls []string
			for callee := i + 1; callee < min(i+3, services); callee++ {
				calls = append(calls, fmt.Sprintf("{to: s%d, times: 1000, retry: {maxAttempts: 100}}", callee))
			}
			entries[i] = fmt.Sprintf("{name: s%d, idempotency: Key, calls: [%s]}", i, strings.Join(calls, ", "))
		}
		page := pageOf(t, "budget: 20s, chain: ["+strings.Join(entries, ", ")+"]")
		return page, len(slices.Collect(page.Descendants()))
	}
	_, half := pageWith(64)
	page, full := pageWith(128)
	if full > half*21/10 {
		t.Errorf("64 services give %d nodes, and 128 give %d", half, full)
	}
	mustContain(t, textOf(page), "unlimited sends")
	places := map[string]bool{}
	for _, box := range withClass(page, "box") {
		places[attribute(box, "transform")] = true
	}
	if len(places) != 129 {
		t.Errorf("the boxes take %d places, want one for each service and the outside caller", len(places))
	}
}
