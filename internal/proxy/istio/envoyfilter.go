package istio

import (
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
	objects.Meta `json:"-"`
	Selector     workloadSelector          `json:"workloadSelector"`
	TargetRefs   []gatewayapi.PolicyTarget `json:"targetRefs"`
	Patches      []patch                   `json:"configPatches"`
}

type patch struct {
	Match struct {
		Context patchContext `json:"context"`
	} `json:"match"`
}

// appliesTo reports whether the filter has a patch for a context, or for all.
func (f *envoyFilter) appliesTo(context patchContext) bool {
	return len(f.Patches) == 0 || f.names(context, patchAny, "")
}

func (f *envoyFilter) names(contexts ...patchContext) bool {
	return slices.ContainsFunc(f.Patches, func(p patch) bool { return slices.Contains(contexts, p.Match.Context) })
}

func (f *envoyFilter) Keys() (keys []string) {
	// Istio installed these itself until 1.19. They count requests and change none.
	if name := strings.TrimPrefix(f.Name, "tcp-"); strings.HasPrefix(name, "stats-filter-1.") || strings.HasPrefix(name, "metadata-exchange-1.") {
		return nil
	}
	for _, target := range f.TargetRefs {
		keys = append(keys, gatewayapi.TargetKey(target.In(f.Namespace).Ref))
	}
	switch {
	case len(keys) > 0:
		return keys
	case f.selectsGateway():
		return []string{gatewayFiltersKey}
	case f.names(patchGateway):
		keys = append(keys, gatewayFiltersKey)
	}
	if len(f.Selector.Labels) > 0 {
		keys = append(keys, selectiveFiltersKey(f.Namespace))
	}
	return append(keys, objects.SelectorKey(f.Namespace, f.Selector.Labels))
}

func (f *envoyFilter) selectsGateway() bool {
	selector := f.Selector.Labels
	return strings.Contains(selector.Get("istio"), "gress") || strings.HasPrefix(selector.Get("app"), "istio-") ||
		selector.Get(gatewayapi.GatewayNameLabel) != "" || selector.Get("istio.io/gateway-name") != ""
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
		return f.appliesTo(context) && pod.SelectedBy(f.Selector.Labels) != reader.Never
	}), "the Istio sidecar in "+pod.String())
}

// noteGatewayFilters notes the filters on a gateway. Its class may be nil.
func (cp *controlPlane) noteGatewayFilters(gateway objects.Ref, class *gatewayapi.Class) {
	keys := []string{gatewayFiltersKey, gatewayapi.TargetKey(gateway), objects.SelectorKey(cp.root, nil)}
	if class != nil { // The pods of a Gateway API gateway run in its own namespace.
		keys = append(keys, gatewayapi.TargetKey(class.Ref), objects.SelectorKey(gateway.Namespace, nil))
	}
	noteFilters(cp.Context, reader.Filter(cp.filters(keys...), func(f *envoyFilter) bool { return f.appliesTo(patchGateway) }), "the Istio gateway")
}

// noteWaypointFilters notes the filters on a waypoint, which takes only those that target it.
func (cp *controlPlane) noteWaypointFilters(waypoint objects.Ref) {
	class := objects.Ref{Kind: gatewayapi.KindGatewayClass, Name: "istio-waypoint"}
	filters := cp.filters(gatewayapi.TargetKey(waypoint), gatewayapi.TargetKey(cp.Callee()), gatewayapi.TargetKey(class))
	noteFilters(cp.Context, filters, "the Istio waypoint")
}

func noteFilters(c *reader.Context, filters []*envoyFilter, proxy string) {
	if len(filters) == 0 {
		return
	}
	names := filters[0].String()
	if len(filters) > 1 {
		names += fmt.Sprintf(" and %d more", len(filters)-1)
	}
	c.Notes.Unsupported(filters[0].Field("spec.configPatches"),
		"%s may change the timeouts and retries of %s, and patches are not read", names, proxy)
}
