package patch

import (
	"fmt"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/clients"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// envStep is one change to a container's env, at the position that the steps before it leave.
type envStep struct {
	action   envAction
	position int
	variable objects.EnvVar
}

type envAction uint8

const (
	insertEntry envAction = iota
	setValue
	removeEntry
)

// steps returns the changes by position. A merge by name would reorder entries that
// share a name, after which a $(NAME) between them no longer expands.
func (c ContainerEdit) steps(container *objects.Container) (steps []envStep) {
	var added []envStep
	for _, variable := range c.Set {
		entry := objects.EnvVar{Name: variable.Name, Value: variable.Value}
		if existing, position := container.Variable(variable.Name); existing != nil {
			steps = append(steps, envStep{action: setValue, position: position, variable: entry})
		} else { // New ones go first, where the application's own can refer to them.
			added = append(added, envStep{action: insertEntry, position: len(added), variable: entry})
		}
	}
	for position, entry := range slices.Backward(container.Env) {
		if _, counts := container.Variable(entry.Name); position == counts && slices.Contains(c.Remove, entry.Name) {
			steps = append(steps, envStep{action: removeEntry, position: position})
		}
	}
	return append(steps, added...)
}

func (s envStep) applyTo(env []objects.EnvVar) []objects.EnvVar {
	switch s.action {
	case insertEntry:
		return slices.Insert(env, s.position, s.variable)
	case removeEntry:
		return slices.Delete(env, s.position, s.position+1)
	default:
		env[s.position] = s.variable
		return env
	}
}

// add returns an operation of a JSON patch. It also replaces a field that is there.
func add[T any](path string, value T) string {
	return fmt.Sprintf(`{"op":"add","path":%s,"value":%s}`, clients.JSON(path), clients.JSON(value))
}

func remove(path string) string { return fmt.Sprintf(`{"op":"remove","path":%s}`, clients.JSON(path)) }

func annotationPath(metadata, key string) string {
	return metadata + "/annotations/" + strings.ReplaceAll(key, "/", "~1")
}

func setAnnotation(metadata string, hasAny bool, key, value string) string {
	if hasAny {
		return add(annotationPath(metadata, key), value)
	}
	return add(metadata+"/annotations", map[string]string{key: value})
}

func (s envStep) operation(env string) string {
	path := fmt.Sprintf("%s/%d", env, s.position)
	switch s.action {
	case insertEntry:
		return add(path, map[string]string{"name": s.variable.Name, "value": s.variable.Value})
	case removeEntry:
		return remove(path)
	default:
		return add(path+"/value", s.variable.Value)
	}
}

// Patch returns the edit as a JSON patch, which fails if the workload has changed
// since it was read. It is not a server-side apply, which would make us co-owner
// of the container, so that a later rename in Git would be refused.
func (e *Edit) Patch() []byte {
	workload := e.Workload
	patch := []string{add("/metadata/resourceVersion", workload.ResourceVersion)}
	if e.Record == nil {
		patch = append(patch, remove(annotationPath("/metadata", v1alpha1.RecordAnnotation)))
	} else {
		patch = append(patch, setAnnotation("/metadata", workload.HasAnnotations, v1alpha1.RecordAnnotation, e.Record.String()))
	}
	if e.Checksums != "" {
		patch = append(patch, setAnnotation("/spec/template/metadata", len(workload.Pod.Annotations) > 0, v1alpha1.ChecksumAnnotation, e.Checksums))
	}
	for index, container := range workload.Pod.Containers {
		env := fmt.Sprintf("/spec/template/spec/containers/%d/env", index)
		steps := e.stepsFor(&container)
		if len(steps) > 0 && len(container.Env) == 0 {
			patch = append(patch, add(env, []struct{}{}))
		}
		for _, step := range steps {
			patch = append(patch, step.operation(env))
		}
	}
	return []byte("[" + strings.Join(patch, ",") + "]")
}

// stepsFor returns what the edit does to one container. Several entries of a budget may name the same one.
func (e *Edit) stepsFor(container *objects.Container) []envStep {
	var all ContainerEdit
	for _, change := range e.Containers {
		if change.Name != container.Name {
			continue
		}
		all.Remove = append(all.Remove, change.Remove...)
		for _, variable := range change.Set {
			if !slices.ContainsFunc(all.Set, func(v *clients.Variable) bool { return v.Name == variable.Name }) {
				all.Set = append(all.Set, variable)
			}
		}
	}
	return all.steps(container)
}
