package delivery

import (
	"maps"
	"slices"
	"time"

	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/patch"
	"timeoutbudget.dev/timeoutbudget/internal/rollout"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

// Change is writes that take effect together. Any pod that starts takes a ConfigMap's
// new values, so a ConfigMap is one change with all the workloads that read it.
type Change struct {
	rollout.Change
	// ConfigMaps are written before Workloads, whose new pods read them.
	ConfigMaps []ConfigMapWrite
	Workloads  []WorkloadWrite
	// Affected holds the workloads whose new pods would differ, whether or not they are written.
	Affected map[objects.Ref]*objects.Workload
}

// ConfigMapWrite is what a delivered ConfigMap is to become.
type ConfigMapWrite struct {
	Target *settings.ConfigMapTarget
	Edit   settings.ConfigMapEdit
}

// WorkloadWrite is one patch, for all of a budget's targets in one workload.
type WorkloadWrite struct {
	Targets []*settings.Target
	Edit    *patch.Edit
}

// Ref names the change by what it writes last.
func (c *Change) Ref() objects.Ref {
	if len(c.Workloads) > 0 {
		return c.Workloads[0].Edit.Workload.Ref
	}
	return c.ConfigMaps[0].Target.Ref
}

// altersPods reports whether the change does more than note an owner on a workload's record.
func (c *Change) altersPods() bool { return len(c.ConfigMaps) > 0 || c.restarts() }

func (c *Change) restarts() bool {
	return slices.ContainsFunc(c.Workloads, func(w WorkloadWrite) bool { return w.Edit.Restarts() })
}

// restartsReadyPods reports whether the write takes one of the places for rollouts.
func (w WorkloadWrite) restartsReadyPods() bool {
	return w.Edit.Restarts() && w.Targets[0].PodOwner.Progress.Ready > 0
}

// after returns the cluster as the change would leave it.
func (c *Change) after(lookup objects.Lookup) objects.Lookup {
	var versions []objects.Object
	for _, write := range c.ConfigMaps {
		versions = append(versions, write.Target.After(write.Edit))
	}
	for _, write := range c.Workloads {
		versions = append(versions, write.Edit.After())
	}
	return objects.Overlay(lookup, versions...)
}

// writtenTargets groups the targets that a budget writes by workload, callees first.
func writtenTargets(result *evaluate.Result) (groups [][]*settings.Target) {
	positions := map[objects.Ref]int{}
	for _, service := range slices.Backward(result.Graph.CallersFirst) {
		for _, target := range result.Services[service.Index].Targets {
			if !target.Writable() {
				continue
			}
			position, known := positions[target.Workload.Ref]
			if !known {
				position = len(groups)
				positions[target.Workload.Ref] = position
				groups = append(groups, nil)
			}
			groups[position] = append(groups[position], target)
		}
	}
	return groups
}

// pendingChanges returns all that a budget has yet to write.
func pendingChanges(result *evaluate.Result, lookup objects.Lookup, now time.Time) (changes []*Change) {
	for _, targets := range writtenTargets(result) {
		if edit := patch.NewEdit(targets, now); edit != nil {
			changes = append(changes, &Change{
				Workloads: []WorkloadWrite{{Targets: targets, Edit: edit}},
				Affected:  map[objects.Ref]*objects.Workload{edit.Workload.Ref: edit.Workload},
			})
		}
	}
	for _, service := range result.Services {
		for _, target := range service.ConfigMaps {
			if edit := target.Edit(now); edit.Needed {
				changes = addConfigMap(changes, ConfigMapWrite{Target: target, Edit: edit}, objects.Referencing(lookup, target.Namespace, target.Name))
			}
		}
	}
	return changes
}

// addConfigMap joins a ConfigMap with every change that affects one of its readers.
func addConfigMap(changes []*Change, write ConfigMapWrite, readers []*objects.Workload) []*Change {
	joined := &Change{ConfigMaps: []ConfigMapWrite{write}, Affected: map[objects.Ref]*objects.Workload{}}
	for _, reader := range readers {
		joined.Affected[reader.Ref] = reader
	}
	var others []*Change
	for _, change := range changes {
		if !slices.ContainsFunc(readers, func(w *objects.Workload) bool { return change.Affected[w.Ref] != nil }) {
			others = append(others, change)
			continue
		}
		joined.ConfigMaps = append(joined.ConfigMaps, change.ConfigMaps...)
		joined.Workloads = append(joined.Workloads, change.Workloads...)
		maps.Copy(joined.Affected, change.Affected)
	}
	return append(others, joined)
}

// isUndecided reports whether a restart would have to be repeated once someone decides about a variable.
func (c *Change) isUndecided() bool {
	return slices.ContainsFunc(c.Workloads, func(write WorkloadWrite) bool {
		return write.Edit.Restarts() && slices.ContainsFunc(write.Targets, func(target *settings.Target) bool {
			return slices.ContainsFunc(target.Settings, func(s settings.Setting) bool { return s.Undecided() })
		})
	})
}

// onlyCreations returns the part of a change that creates ConfigMaps, or nil. It restarts
// nothing, and pods cannot start without a ConfigMap that they require.
func (c *Change) onlyCreations() *Change {
	missing := slices.DeleteFunc(slices.Clone(c.ConfigMaps), func(w ConfigMapWrite) bool { return w.Target.Existing != nil })
	if len(missing) == 0 {
		return nil
	}
	return &Change{ConfigMaps: missing, Affected: c.Affected}
}
