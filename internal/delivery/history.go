package delivery

import (
	"cmp"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/ownership"
	"timeoutbudget.dev/timeoutbudget/internal/textfmt"
)

// sortableTime has a fixed width, so that changes sort as text.
const sortableTime = "2006-01-02T15:04:05.000Z"

func describeChange(ref objects.Ref, delivery *ownership.Delivery) string {
	return ref.String() + ": " + cmp.Or(delivery.Change(), "restarted to read its ConfigMap")
}

// RecentChanges adds the changes on the workloads' records to those in status.
// Taking them from there means that a crash right after a write loses none.
func RecentChanges(result *evaluate.Result) []string {
	id := ownership.BudgetID(result.Budget.Namespace, result.Budget.Name)
	changes := slices.Clone(result.Budget.Status.Changes)
	known := map[string]bool{}
	for _, change := range changes {
		heading, _, _ := strings.Cut(textfmt.Unwrapped(change), ": ")
		known[heading] = true
	}
	add := func(meta *objects.Meta) {
		for _, delivery := range ownership.ReadRecord(meta).Deliveries {
			at := delivery.At.UTC().Format(sortableTime) + " "
			if delivery.Budget == id && !delivery.At.IsZero() && !known[at+meta.String()] {
				changes = append(changes, textfmt.StatusText(at+describeChange(meta.Ref, delivery)))
			}
		}
	}
	for _, service := range result.Services {
		for _, configMap := range service.ConfigMaps {
			if configMap.Existing != nil {
				add(&configMap.Existing.Meta)
			}
		}
		for _, target := range service.Targets {
			add(&target.Workload.Meta)
		}
	}
	slices.Sort(changes)
	changes = slices.Compact(changes)
	slices.Reverse(changes)
	return changes[:min(len(changes), v1alpha1.MaxChanges)]
}
