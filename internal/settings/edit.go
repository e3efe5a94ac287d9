package settings

import (
	"slices"
	"time"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// Edit is all that one patch changes in a workload.
type Edit struct {
	Workload   *objects.Workload
	Containers []ContainerEdit
	// Stamps is the new checksum annotation, or empty to leave it.
	Stamps string
	// Record is the new record, or nil to remove it.
	Record *Record
}

// ContainerEdit is the variables to set and remove in one container.
type ContainerEdit struct {
	Name   string
	Set    []*Variable
	Remove []string
}

// Restarts reports whether the edit changes the pod template.
func (e *Edit) Restarts() bool { return len(e.Containers) > 0 || e.Stamps != "" }

// Digest is equal for edits that write the same values.
func (e *Edit) Digest() string {
	values := []string{e.Stamps}
	for _, container := range e.Containers {
		for _, variable := range container.Set {
			values = append(values, variable.Name, variable.Value)
		}
	}
	return digest(mustJSON(values))
}

// NewEdit returns what one budget's targets in one workload need written, or nil if nothing.
func NewEdit(targets []*Target, now time.Time) *Edit {
	first := targets[0]
	if slices.ContainsFunc(targets, func(t *Target) bool { return t.Blind != "" }) || !slices.ContainsFunc(targets, (*Target).NeedsEdit) {
		return nil
	}
	edit := &Edit{Workload: first.Workload, Record: ReadRecord(&first.Workload.Meta)}
	edit.Record.noteRestore(first.Workload)
	stamps := readStamps(&first.Workload.Pod)
	for _, target := range targets {
		edit.Record.followRename(&first.Workload.Pod, first.budget, target.Container)
		edit.addVariables(target, now)
		if target.needsStamp() {
			stamps[target.ConfigMap.Name] = target.ConfigMap.stamp()
			edit.Stamps = mustJSON(stamps)
			if delivery := edit.Record.delivery(first.budget, target.Container); !delivery.At.Equal(now) {
				delivery.At, delivery.Was = now, nil
			}
		}
	}
	edit.Record.prune(first.budget)
	return edit
}

// NeedsEdit reports whether anything is to be written to the target's workload.
func (t *Target) NeedsEdit() bool {
	return t.needsStamp() || len(t.Obsolete()) > 0 ||
		t.Inject == v1alpha1.InjectEnv && slices.ContainsFunc(t.Settings, func(s Setting) bool { return s.State == Pending || s.claim })
}

func (e *Edit) addVariables(target *Target, now time.Time) {
	change := ContainerEdit{Name: target.Container, Remove: target.Obsolete()}
	delivery := e.Record.delivery(target.budget, target.Container)
	was := map[string]string{}
	for _, name := range change.Remove {
		was[name] = delivery.Values[name]
		delivery.drop(name)
	}
	for _, setting := range target.Settings {
		if target.Inject != v1alpha1.InjectEnv || setting.State != Pending && !setting.claim {
			continue
		}
		e.Record.hold(target.budget, target.Container, setting.Name, setting.Value)
		if setting.State == Pending {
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
