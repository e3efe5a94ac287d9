// Package patch makes the edits that deliver or release a workload's variables.
package patch

import (
	"slices"
	"time"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/clients"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/ownership"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

// Edit is all that one patch changes in a workload.
type Edit struct {
	Workload   *objects.Workload
	Containers []ContainerEdit
	// Checksums is the new checksum annotation, or empty to leave it.
	Checksums string
	// Record is the new record, or nil to remove it.
	Record *ownership.Record
}

// ContainerEdit is the variables to set and remove in one container.
type ContainerEdit struct {
	Name   string
	Set    []*clients.Variable
	Remove []string
}

// Restarts reports whether the edit changes the pod template.
func (e *Edit) Restarts() bool { return len(e.Containers) > 0 || e.Checksums != "" }

// Digest is equal for edits that write the same values.
func (e *Edit) Digest() string {
	values := []string{e.Checksums}
	for _, container := range e.Containers {
		for _, variable := range container.Set {
			values = append(values, variable.Name, variable.Value)
		}
	}
	return ownership.Digest(clients.JSON(values))
}

// NewEdit returns what one budget's targets in one workload need written, or nil if nothing.
func NewEdit(targets []*settings.Target, now time.Time) *Edit {
	first := targets[0]
	if slices.ContainsFunc(targets, func(t *settings.Target) bool { return t.Unreadable != "" }) || !slices.ContainsFunc(targets, (*settings.Target).NeedsEdit) {
		return nil
	}
	edit := &Edit{Workload: first.Workload, Record: ownership.ReadRecord(&first.Workload.Meta)}
	edit.Record.NoteRestore(first.Workload)
	checksums := settings.ReadChecksums(&first.Workload.Pod)
	for _, target := range targets {
		edit.Record.FollowRename(&first.Workload.Pod, first.Budget, target.Container)
		edit.addVariables(target, now)
		if target.NeedsChecksum() {
			checksums[target.ConfigMap.Name] = target.ConfigMap.Checksum()
			edit.Checksums = clients.JSON(checksums)
			if delivery := edit.Record.Delivery(first.Budget, target.Container); !delivery.At.Equal(now) {
				delivery.At, delivery.Was = now, nil
			}
		}
	}
	edit.Record.Prune(first.Budget)
	return edit
}

func (e *Edit) addVariables(target *settings.Target, now time.Time) {
	change := ContainerEdit{Name: target.Container, Remove: target.Obsolete()}
	delivery := e.Record.Delivery(target.Budget, target.Container)
	was := map[string]string{}
	for _, name := range change.Remove {
		was[name] = delivery.Values[name]
		delivery.Drop(name)
	}
	for _, setting := range target.Settings {
		if target.Inject != v1alpha1.InjectEnv || setting.State != settings.Pending && !setting.NeedsAdoption {
			continue
		}
		e.Record.Hold(target.Budget, target.Container, setting.Name, setting.Value)
		if setting.State == settings.Pending {
			change.Set, was[setting.Name] = append(change.Set, setting.Variable), setting.Present.Text
		}
	}
	if len(was) > 0 {
		delivery.At, delivery.Was = now, was
		e.Containers = append(e.Containers, change)
	}
}

// After returns the workload with the variables that the edit leaves it.
func (e *Edit) After() *objects.Workload {
	after := *e.Workload
	after.Pod.Containers = slices.Clone(after.Pod.Containers)
	for i := range after.Pod.Containers {
		container := &after.Pod.Containers[i]
		steps := e.stepsFor(container)
		container.Env = slices.Clone(container.Env)
		for _, step := range steps {
			container.Env = step.applyTo(container.Env)
		}
	}
	return &after
}
