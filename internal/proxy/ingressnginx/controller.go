// Package ingressnginx reads ingress-nginx.
package ingressnginx

import (
	"cmp"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/diag"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/ingress"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/reader"
)

const name = "ingress-nginx"

var controllerLabel = objects.Label{Name: "app.kubernetes.io/name", Value: name}

// Proxy is ingress-nginx.
var Proxy = &proxy.Proxy{
	Name: name, Namespace: name, ControlPlane: controllerLabel, PodLabel: controllerLabel,
	Ingress: &ingress.Controller{Name: name, Serves: serves, IsCanary: isCanary, Path: pathMatch, Read: read},
}

func serves(object *ingress.Ingress, class *ingress.Class) bool {
	if class != nil {
		return strings.Contains(class.Controller, name)
	}
	if object.Class == "" {
		return object.Annotations.HasPrefix(annotationPrefix)
	}
	// F5's controller also calls its class nginx, and has annotations of its own.
	return strings.Contains(object.Class, "nginx") && !object.Annotations.HasPrefix("nginx.org/")
}

func isCanary(object *ingress.Ingress) bool {
	return object.Annotations.Get(annotationPrefix+"canary") == "true"
}

// pathMatch returns a path as nginx matches it: either annotation makes it a regular expression for a prefix.
func pathMatch(object *ingress.Ingress, path reader.TextMatch) reader.TextMatch {
	isRegex := object.Annotations.Get(annotationPrefix+"use-regex") == "true" || object.Annotations.Get(annotationPrefix+"rewrite-target") != ""
	if !isRegex || reader.MatchesAll(path) {
		return path
	}
	return reader.TextMatch{Type: reader.MatchRegex, Value: "(?:" + path.Value + ").*", IgnoreCase: true}
}

func read(c *reader.Context, object *ingress.Ingress, class *ingress.Class) (matches []reader.Match) {
	if isCanary(object) {
		fix := diag.Manual(object.Field("metadata.annotations"), "name the Service of the main Ingress in the entry's service")
		c.Notes.Add(diag.Unsupported, fix, "%s is a canary, which takes its timeouts and retries from the main Ingress of its host", object.Ref)
		return []reader.Match{{}}
	}
	for _, config := range controllerConfigs(c, object, class) {
		matches = append(matches, reader.Match{Layer: settings{c.Notes, object, config}.location().Layer(name, c.Request.Method)})
	}
	return matches
}

// controllerConfigs returns the ConfigMap of each controller that may serve an Ingress.
// One that was not found has a name and no data.
func controllerConfigs(c *reader.Context, object *ingress.Ingress, class *ingress.Class) (configs []*objects.ConfigMap) {
	key := controllerLabel.Key()
	controllers := slices.Concat(
		objects.Find[*objects.Workload](c.Lookup, objects.KindDeployment, key),
		objects.Find[*objects.Workload](c.Lookup, objects.KindDaemonSet, key))
	controllers = reader.Filter(controllers, func(w *objects.Workload) bool { return reader.FlagValue(&w.Pod, "--configmap") != "" })
	var refs []objects.Ref
	for _, controller := range reader.Prefer(controllers, func(w *objects.Workload) bool { return servesClass(&w.Pod, object, class) }) {
		namespace, configMap, _ := strings.Cut(reader.FlagValue(&controller.Pod, "--configmap"), "/")
		if strings.HasPrefix(namespace, "$(") {
			namespace = controller.Namespace
		}
		refs = append(refs, objects.Ref{Kind: objects.KindConfigMap, Namespace: namespace, Name: configMap})
	}
	if len(refs) == 0 {
		// The chart gives the same label to its maps of ports and of headers.
		if configs = reader.Filter(objects.Find[*objects.ConfigMap](c.Lookup, objects.KindConfigMap, key), isControllerConfig); len(configs) > 0 {
			return configs
		}
		refs = []objects.Ref{{Kind: objects.KindConfigMap, Namespace: name, Name: "ingress-nginx-controller"}}
	}
	for _, ref := range refs {
		config, found := c.Lookup.Get(ref).(*objects.ConfigMap)
		c.Needs(ref.Namespace, objects.KindConfigMap)
		if !found {
			c.Notes.Assume("the ConfigMap of ingress-nginx is assumed to change no default, since it was not seen")
			config = &objects.ConfigMap{Meta: objects.Meta{Ref: ref}}
		}
		configs = append(configs, config)
	}
	return configs
}

func servesClass(controller *objects.Pod, object *ingress.Ingress, class *ingress.Class) bool {
	if class != nil {
		return class.Controller == cmp.Or(reader.FlagValue(controller, "--controller-class"), "k8s.io/ingress-nginx")
	}
	return object.Class == cmp.Or(reader.FlagValue(controller, "--ingress-class"), "nginx")
}

func isControllerConfig(config *objects.ConfigMap) bool {
	return config.Data.HasPrefix("proxy-") || config.Data.Has(retryNonIdempotent) ||
		strings.HasSuffix(config.Name, "controller") || strings.HasSuffix(config.Name, "configuration")
}
