package settings

import (
	"maps"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

const totalTimeoutSuffix = "_TOTAL_TIMEOUT_MS"

// limitSuffixes end the names of the TB_ variables that hold a limit, the longest first.
var limitSuffixes = []string{"_CONNECT_TIMEOUT_MS", totalTimeoutSuffix, "_TIMEOUT_MS", "_DEADLINE_MS"}

func limitSuffix(name string) string {
	for _, suffix := range limitSuffixes {
		if strings.HasSuffix(name, suffix) {
			return suffix
		}
	}
	return ""
}

// underFormerName returns what a pod has for a limit under a name that the budget has dropped, as after
// a change of envScope or of a call's name. Of several such names, it takes the one that ends most alike.
func (t *Target) underFormerName(pod *objects.Pod, setting *Setting) (text string) {
	suffix := limitSuffix(setting.Name)
	if suffix == "" || setting.NeedsConsent() {
		return ""
	}
	values, longest := t.deliveredTo(pod), 0
	for _, name := range slices.Sorted(maps.Keys(values)) {
		isDropped := !slices.ContainsFunc(t.Settings, func(s Setting) bool { return s.Name == name })
		if length := commonSuffixLength(name, setting.Name); isDropped && limitSuffix(name) == suffix && length > longest {
			text, longest = values[name], length
		}
	}
	return text
}

// deliveredTo returns a pod's values of the variables that the budget writes, or has just taken away.
func (t *Target) deliveredTo(pod *objects.Pod) map[string]string {
	values := map[string]string{}
	if t.ConfigMap != nil {
		maps.Copy(values, ReadChecksums(pod)[t.ConfigMap.Name].Numbers)
	}
	container := pod.Container(t.Container)
	for _, delivery := range t.record.Deliveries {
		if container == nil || delivery.Budget != t.Budget || delivery.Container != t.Container {
			continue
		}
		for _, entry := range container.Env {
			if delivery.Values[entry.Name] != "" || delivery.Was[entry.Name] != "" {
				values[entry.Name] = entry.Value
			}
		}
	}
	return values
}

func commonSuffixLength(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[len(a)-1-length] == b[len(b)-1-length] {
		length++
	}
	return length
}
