package settings

import (
	"slices"
	"strconv"
	"strings"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/all"
)

const defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

// Candidates returns the containers of a workload that a name, or the lack of one, can mean.
// The one that has had values delivered is still meant after a sidecar has joined it.
func Candidates(workload *objects.Workload, name string) []*objects.Container {
	candidates := podCandidates(&workload.Pod, name)
	if len(candidates) < 2 {
		return candidates
	}
	record := ReadRecord(&workload.Meta)
	recorded := slices.DeleteFunc(slices.Clone(candidates), func(container *objects.Container) bool {
		return !slices.ContainsFunc(record.Deliveries, func(d *Delivery) bool { return d.Container == container.Name })
	})
	if len(recorded) == 1 {
		return recorded
	}
	return candidates
}

func podCandidates(pod *objects.Pod, name string) (candidates []*objects.Container) {
	if name == "" && pod.Container(pod.Annotations.Get(defaultContainerAnnotation)) != nil {
		name = pod.Annotations.Get(defaultContainerAnnotation)
	}
	for i := range pod.Containers {
		container := &pod.Containers[i]
		if container.Name == name || name == "" && (len(pod.Containers) == 1 || !all.Proxies.IsSidecar(container.Name)) {
			candidates = append(candidates, container)
		}
	}
	return candidates
}

// Value is what sets a variable of a container.
type Value struct {
	// Set is false if nothing visible does.
	Set bool
	// Text is valid if Hidden is empty. It is never printed except through Printable.
	Text string
	// Hidden says what sets the variable and cannot be read, and Doubt what may.
	Hidden, Doubt string
	// Where names the object and field, and At points at it.
	Where string
	At    chain.Place
	// ConfigMap is the one that holds the value, if any does, and Key its key there.
	ConfigMap *objects.ConfigMap
	Key       string
}

const doubtOfSecret = "a Secret"

func isManaged(configMap *objects.ConfigMap) bool {
	return configMap != nil && configMap.Labels.Get(v1alpha1.ManagedLabel) == "true"
}

// environment resolves the variables of one container as the kubelet does.
type environment struct {
	lookup    objects.Lookup
	owner     objects.Ref
	pod       *objects.Pod
	container *objects.Container
}

// direct returns what the container's env says.
func (e environment) direct(name string) (Value, *objects.EnvVar) {
	variable, position := e.container.Variable(name)
	if variable == nil {
		return Value{}, nil
	}
	index := slices.IndexFunc(e.pod.Containers, func(c objects.Container) bool { return c.Name == e.container.Name })
	value := Value{
		Set: true, Text: variable.Value,
		Where: e.owner.String() + " env " + name,
		At:    e.owner.Field("spec.template.spec.containers[" + strconv.Itoa(index) + "].env[" + strconv.Itoa(position) + "].value"),
	}
	switch from := variable.From; {
	case from == nil:
	case from.Secret:
		value.Hidden = "a Secret"
	case from.ConfigMap == "":
		value.Hidden = "a field of the pod"
	default:
		if held, found := e.fromConfigMap(from.ConfigMap, from.Key); found {
			return held, variable
		}
		value.Hidden = "ConfigMap " + from.ConfigMap + " (not found there)"
	}
	return value, variable
}

// inherited returns what the container's envFrom says, leaving one ConfigMap
// aside. The last source wins.
func (e environment) inherited(name, aside string) Value {
	var doubt string
	for _, source := range slices.Backward(e.container.EnvFrom) {
		key, prefixed := strings.CutPrefix(name, source.Prefix)
		switch {
		case !prefixed:
		case source.ConfigMap == "":
			doubt = doubtOfSecret
		case source.ConfigMap != aside:
			if value, found := e.fromConfigMap(source.ConfigMap, key); found {
				value.Doubt = doubt
				return value
			}
			if !e.lookup.Live() && e.configMap(source.ConfigMap) == nil && doubt == "" {
				doubt = "ConfigMap " + source.ConfigMap + " (not in the input)"
			}
		}
	}
	return Value{Doubt: doubt}
}

// after returns the environment with only the sources that outrank a ConfigMap.
func (e environment) after(configMap string) environment {
	for i, source := range slices.Backward(e.container.EnvFrom) {
		if source.ConfigMap == configMap && source.Prefix == "" {
			e.container = new(*e.container)
			e.container.EnvFrom = e.container.EnvFrom[i+1:]
			break
		}
	}
	return e
}

func (e environment) configMap(name string) *objects.ConfigMap {
	return objects.Get[*objects.ConfigMap](e.lookup, objects.KindConfigMap, e.owner.Namespace, name)
}

func (e environment) fromConfigMap(name, key string) (Value, bool) {
	configMap := e.configMap(name)
	if configMap == nil {
		return Value{}, false
	}
	return dataValue(configMap, key)
}

func dataValue(configMap *objects.ConfigMap, key string) (Value, bool) {
	text, found := configMap.Data.Lookup(key)
	if !found {
		return Value{}, false
	}
	return Value{
		Set: true, Text: text, ConfigMap: configMap, Key: key,
		Where: configMap.String() + " data." + key, At: configMap.Field("data." + key),
	}, true
}

// blind says why the ConfigMaps that the container inherits from cannot be read,
// if so. Writing a variable could then shadow one of theirs.
func (e environment) blind() string {
	for _, source := range e.container.EnvFrom {
		if source.ConfigMap == "" || !e.lookup.Live() {
			continue
		}
		if configMap := e.configMap(source.ConfigMap); configMap != nil && configMap.Problem != "" {
			return configMap.String() + ": " + configMap.Problem
		}
		if reason := e.lookup.Unreadable(objects.KindConfigMap, e.owner.Namespace); reason != "" {
			return reason
		}
	}
	return ""
}

// takes reports whether the container takes a variable from a ConfigMap, under
// any name. A library looks for its own variable under that name alone.
func (e environment) takes(configMap string, variable *Variable) bool {
	return slices.Contains(e.pod.Mounted, configMap) ||
		slices.ContainsFunc(e.container.EnvFrom, func(s objects.EnvSource) bool {
			return s.ConfigMap == configMap && (s.Prefix == "" || !variable.NeedsConsent())
		}) ||
		slices.ContainsFunc(e.container.Env, func(v objects.EnvVar) bool {
			return v.From != nil && v.From.ConfigMap == configMap && v.From.Key == variable.Name
		})
}
