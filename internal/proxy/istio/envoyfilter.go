package istio

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/gatewayapi"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/reader"
)

// An EnvoyFilter can rewrite any part of a proxy's configuration, so one that may
// apply makes the figures uncertain.

// patchContext is where in the mesh an EnvoyFilter's patch applies.
type patchContext string

const (
	patchAny      patchContext = "ANY"
	patchOutbound patchContext = "SIDECAR_OUTBOUND"
	patchInbound  patchContext = "SIDECAR_INBOUND"
	patchGateway  patchContext = "GATEWAY"
)

// gatewayFiltersKey finds the EnvoyFilters that are meant for gateways, whose
// pods may run in any namespace.
const gatewayFiltersKey = "gateways"

// selectiveFiltersKey finds the EnvoyFilters of a namespace that have a selector.
func selectiveFiltersKey(namespace string) string { return "some of " + namespace }

// envoyFilter is an Istio EnvoyFilter. Only where it applies is read, not what it does.
type envoyFilter struct {
	objects.Meta
	Selector objects.Pairs
	Targets  []objects.Ref
	Contexts []patchContext
}

// Patches reports whether the filter has a patch for a context.
func (f *envoyFilter) Patches(context patchContext) bool {
	return slices.Contains(f.Contexts, context) || slices.Contains(f.Contexts, patchAny)
}

// Keys implements Object.
func (f *envoyFilter) Keys() (keys []string) {
	// Istio installed these itself until 1.19. They count requests and change none.
	if name := strings.TrimPrefix(f.Name, "tcp-"); strings.HasPrefix(name, "stats-filter-1.") || strings.HasPrefix(name, "metadata-exchange-1.") {
		return nil
	}
	for _, target := range f.Targets {
		keys = append(keys, gatewayapi.TargetKey(target))
	}
	switch {
	case len(keys) > 0:
		return keys
	case f.selectsGateway():
		return []string{gatewayFiltersKey}
	case slices.Contains(f.Contexts, patchGateway):
		keys = append(keys, gatewayFiltersKey)
	}
	if len(f.Selector) > 0 {
		keys = append(keys, selectiveFiltersKey(f.Namespace))
	}
	return append(keys, objects.SelectorKey(f.Namespace, f.Selector))
}

func (f *envoyFilter) selectsGateway() bool {
	return strings.Contains(f.Selector.Get("istio"), "gress") || strings.HasPrefix(f.Selector.Get("app"), "istio-") ||
		f.Selector.Get(gatewayapi.GatewayNameLabel) != "" || f.Selector.Get("istio.io/gateway-name") != ""
}

type envoyFilterSpec struct {
	WorkloadSelector workloadSelector          `json:"workloadSelector"`
	TargetRefs       []gatewayapi.PolicyTarget `json:"targetRefs"`
	ConfigPatches    []struct {
		Match struct {
			Context patchContext `json:"context"`
		} `json:"match"`
	} `json:"configPatches"`
}

func newEnvoyFilter(meta objects.Meta, spec *envoyFilterSpec) objects.Object {
	filter := &envoyFilter{Meta: meta, Selector: objects.NewPairs(spec.WorkloadSelector.Labels)}
	for _, target := range spec.TargetRefs {
		filter.Targets = append(filter.Targets, target.In(filter.Namespace).Ref)
	}
	for _, patch := range spec.ConfigPatches {
		filter.Contexts = append(filter.Contexts, cmp.Or(patch.Match.Context, patchAny))
	}
	if len(filter.Contexts) == 0 {
		filter.Contexts = []patchContext{patchAny}
	}
	return filter
}

func (cp *controlPlane) filters(keys ...string) []*envoyFilter {
	cp.Needs(cp.root, kindEnvoyFilter)
	return objects.FindAll[*envoyFilter](cp.Lookup, kindEnvoyFilter, keys...)
}

// noteSidecarFilters notes the filters on a pod's sidecar, in one direction.
func (cp *controlPlane) noteSidecarFilters(pod reader.Pod, context patchContext) {
	cp.Needs(pod.Namespace, kindEnvoyFilter)
	var keys []string
	for _, namespace := range slices.Compact([]string{pod.Namespace, cp.root}) {
		keys = append(keys, objects.SelectorKeys(namespace, pod.Labels)...)
		if pod.Workload == nil {
			keys = append(keys, selectiveFiltersKey(namespace))
		}
	}
	noteFilters(cp.Context, reader.Filter(cp.filters(keys...), func(f *envoyFilter) bool {
		return f.Patches(context) && pod.SelectedBy(f.Selector) != reader.Never
	}), "the Istio sidecar in "+pod.String())
}

// noteGatewayFilters notes the filters on a gateway. Its class may be nil.
func (cp *controlPlane) noteGatewayFilters(gateway objects.Ref, class *gatewayapi.Class) {
	keys := slices.Concat([]string{gatewayFiltersKey, gatewayapi.TargetKey(gateway)}, objects.SelectorKeys(cp.root, nil))
	if class != nil { // The pods of a Gateway API gateway run in its own namespace.
		keys = append(keys, gatewayapi.TargetKey(class.Ref), objects.SelectorKeys(gateway.Namespace, nil)[0])
	}
	noteFilters(cp.Context, reader.Filter(cp.filters(keys...), func(f *envoyFilter) bool { return f.Patches(patchGateway) }), "the Istio gateway")
}

// noteWaypointFilters notes the filters on a waypoint, which takes only those that target it.
func (cp *controlPlane) noteWaypointFilters(waypoint objects.Ref) {
	class := objects.Ref{Kind: gatewayapi.KindGatewayClass, Name: "istio-waypoint"}
	noteFilters(cp.Context, cp.filters(gatewayapi.TargetKey(waypoint), gatewayapi.TargetKey(cp.Callee()), gatewayapi.TargetKey(class)), "the Istio waypoint")
}

func noteFilters(c *reader.Context, filters []*envoyFilter, proxy string) {
	if len(filters) == 0 {
		return
	}
	names := filters[0].String()
	if len(filters) > 1 {
		names += fmt.Sprintf(" and %d more", len(filters)-1)
	}
	c.Notes.Unobserved(reader.CheckByHand(filters[0].Field("spec.configPatches")), "%s may change the timeouts and retries of %s, and patches are not read", names, proxy)
}
