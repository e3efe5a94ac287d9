package linkerd

import (
	"slices"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/diag"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/gatewayapi"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/reader"
)

// The settings that Linkerd passes over.

// withLimits returns those of a Service and its routes that set a timeout or retries.
func withLimits(service *objects.Meta, routes []*gatewayapi.Route) (found []*objects.Meta) {
	if hasSettings(service) {
		found = append(found, service)
	}
	return append(found, routesWithLimits(routes)...)
}

func routesWithLimits(routes []*gatewayapi.Route) (found []*objects.Meta) {
	for _, route := range routes {
		if hasSettings(&route.Meta) || slices.ContainsFunc(route.Rules, func(rule gatewayapi.RouteRule) bool { return rule.Request != "" }) {
			found = append(found, &route.Meta)
		}
	}
	return found
}

func noteDisplaced(c *reader.Context, losers []*objects.Meta, winner objects.Ref) {
	for _, loser := range losers {
		fix := diag.Manual(loser.Field("metadata.annotations"), "remove them, or else %s", winner)
		c.Notes.Add(diag.Ignored, fix, "the timeouts and retries of %s do nothing, since Linkerd uses %s in their place", loser.Ref, winner)
	}
}

// noteOpaqueAppProtocol notes the settings for a port that Linkerd does not take for HTTP. The profile may be nil.
func noteOpaqueAppProtocol(c *reader.Context, written []*objects.Meta, profile *serviceProfile) {
	if c.Target.Protocol == v1alpha1.ProtocolTCP {
		return // They may be meant for another port.
	}
	if profile != nil && slices.ContainsFunc(profile.Routes, func(route profileRoute) bool { return route.Timeout != "" || route.IsRetryable }) {
		written = append(written, &profile.Meta)
	}
	port := c.Target.Ports[0].Port
	fix := diag.Manual(c.Callee().Field("spec.ports"),
		"set appProtocol to kubernetes.io/h2c or http on port %d of %s, or remove it", port, c.Callee())
	for _, object := range written {
		c.Notes.Add(diag.Ignored, fix, "the timeouts and retries of %s do nothing on port %d, whose appProtocol Linkerd 2.18 and later take for plain TCP",
			object.Ref, port)
	}
}

// noteUnusedConditions notes the list of retry conditions that is for the other kind of route.
// On a Service, it may be meant for another port, so a person removes it.
func noteUnusedConditions(c *reader.Context, at diag.Field) {
	onRoute := at.Object.Kind != objects.KindService
	switch {
	case at.Name.String() == retryGRPCKey && (onRoute || c.Target.IsGRPC()):
		c.Notes.Add(diag.Ignored, at.Remove().ByHand(), "%s does nothing, since Linkerd applies it only to the calls that a GRPCRoute takes", at)
	case at.Name.String() == retryHTTPKey && (onRoute || !c.Target.Speaks(v1alpha1.ProtocolHTTP)):
		c.Notes.Add(diag.Ignored, at.Remove().ByHand(), "%s does nothing, since Linkerd does not apply it to the calls that a GRPCRoute takes", at)
	}
}
