package address

import (
	"slices"
	"strings"
)

// These tests run on the variables of every workload that is judged, so they use no regular expression.

var (
	hostEndings = []string{"host", "hostname", "addr", "address", "addresse", "url", "uri", "endpoint", "server", "service", "svc", "upstream", "backend", "target", "broker"}

	offPathWords = []string{"otlp", "jaeger", "zipkin", "statsd", "tracing", "telemetry", "prometheus", "no_proxy", "allowed", "redirect"}
	// offPathStarts also occur inside other words, as in HOTEL_URL, so they must begin one.
	offPathStarts = [][2]string{{"otel", "Otel"}, {"metrics", "Metrics"}, {"sentry", "Sentry"}, {"cors", "Cors"}}
)

// wantsHost reports whether a bare word in a setting of this name is a host.
func wantsHost(name string) bool {
	singular := strings.TrimSuffix(strings.TrimSuffix(name, "s"), "S")
	return slices.ContainsFunc(hostEndings, func(ending string) bool { return endsWith(name, ending) || endsWith(singular, ending) })
}

func endsWith(name, ending string) bool {
	return len(name) >= len(ending) && strings.EqualFold(name[len(name)-len(ending):], ending)
}

// isOffPath reports whether no request waits for the addresses in a setting of this name.
func isOffPath(name string) bool {
	lower := strings.ToLower(strings.TrimPrefix(name, "-D")) // As Java takes its properties.
	return strings.HasPrefix(lower, "dd_") ||
		slices.ContainsFunc(offPathWords, func(word string) bool { return strings.Contains(lower, word) }) ||
		slices.ContainsFunc(offPathStarts, func(word [2]string) bool { return beginsWord(lower, word[0]) || strings.Contains(name, word[1]) })
}

func beginsWord(lower, start string) bool {
	for from := 0; ; from++ {
		i := strings.Index(lower[from:], start)
		if i < 0 {
			return false
		}
		if from += i; from == 0 || lower[from-1] < 'a' || lower[from-1] > 'z' {
			return true
		}
	}
}
