package reader

import (
	"testing"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// FuzzMatching gives one text to each parser of images, hosts and paths. None may panic.
func FuzzMatching(f *testing.F) {
	for _, seed := range []string{"mesh/pilot:1.23.4-distroless", "*.example.com", "/v[0-9]+/(pay|refund)", "web.shop.svc.cluster.local"} {
		f.Add(seed, "pay.example.com")
	}
	f.Fuzz(func(t *testing.T, text, request string) {
		imageVersion(&objects.Workload{Pod: objects.Pod{Containers: []objects.Container{{Image: text}}}})
		objects.HostService(text)
		if RankHost(text, request) > RankHost(request, request) {
			t.Error("a pattern outranks the host itself")
		}
		for kind := MatchAny; kind <= MatchRegex; kind++ {
			textFit(TextMatch{Type: kind, Value: text, IgnoreCase: len(request)%2 == 0}, request)
		}
	})
}
