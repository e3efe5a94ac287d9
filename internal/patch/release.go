package patch

import (
	"cmp"
	"maps"
	"slices"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/ownership"
)

// Release is what taking some budgets' variables out of a workload comes to.
type Release struct {
	Workload objects.Ref
	// Edit is nil if every variable stays.
	Edit *Edit
	// Budgets are those of the selected ones that are on the workload's record.
	Budgets []string
	Kept    []Kept
}

// Kept is a variable that stays, because something still needs it.
type Kept struct {
	Container, Name string
	// Budget is another budget that wants it. Without one, the container refers to it as $(NAME).
	Budget string
}

// NewRelease returns what releasing some budgets does to a workload. What someone else has changed
// stays. The look-up must hold the claims of the other budgets, and not those of the selected ones.
func NewRelease(lookup objects.Lookup, workload *objects.Workload, selects func(budget string) bool) (release Release) {
	release.Workload = workload.Ref
	record := ownership.ReadRecord(&workload.Meta)
	edit := &Edit{Workload: workload, Record: &ownership.Record{RestoredBy: record.RestoredBy}}
	for _, delivery := range record.Deliveries {
		if !selects(delivery.Budget) {
			edit.Record.Deliveries = append(edit.Record.Deliveries, delivery)
			continue
		}
		release.Budgets = append(release.Budgets, delivery.Budget)
		removed, kept := releaseDelivery(lookup, workload, record, delivery)
		release.Kept = append(release.Kept, kept...)
		if len(removed) > 0 {
			edit.Containers = append(edit.Containers, ContainerEdit{Name: delivery.Container, Remove: removed})
		}
		for _, variable := range kept { // Off the record, it would count as someone else's.
			edit.Record.Hold(delivery.Budget, delivery.Container, variable.Name, delivery.Values[variable.Name])
		}
	}
	if len(release.Budgets) == 0 || len(release.Kept) > 0 && !edit.Restarts() {
		return release
	}
	edit.Record.NoteRestore(workload)
	if len(edit.Record.Deliveries) == 0 {
		edit.Record = nil
	}
	release.Edit = edit
	return release
}

func releaseDelivery(lookup objects.Lookup, workload *objects.Workload, record *ownership.Record, delivery *ownership.Delivery) (removed []string, kept []Kept) {
	container := workload.Pod.Container(delivery.Container)
	if container == nil {
		return nil, nil
	}
	for _, name := range slices.Sorted(maps.Keys(delivery.Values)) {
		entry, _ := container.Variable(name)
		if entry == nil {
			continue
		}
		if owner, _ := record.Owner(workload, container.Name, entry); owner != delivery {
			continue
		}
		slot := ownership.Slot{Workload: workload, Container: container.Name, Name: name}
		if other := cmp.Or(slot.WantedBy(lookup), ownership.FrozenOn(lookup, workload)); other != "" || container.Expands(name) {
			kept = append(kept, Kept{Container: container.Name, Name: name, Budget: other})
		} else {
			removed = append(removed, name)
		}
	}
	return removed, kept
}
