// Package gatewayapi reads Gateway API: its kinds, which rules take a call, and
// what a rule means where its implementation has no reader.
package gatewayapi

import (
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/reader"
)

// The kinds of Gateway API.
const (
	KindGatewayClass objects.Kind = "GatewayClass"
	KindGateway      objects.Kind = "Gateway"
	KindHTTPRoute    objects.Kind = "HTTPRoute"
	KindGRPCRoute    objects.Kind = "GRPCRoute"
)

// Types describes those kinds.
var Types = objects.TypeList{
	objects.Custom(objects.Type{
		Kind: KindGatewayClass, Group: gatewayv1.GroupName, Resource: "gatewayclasses", Versions: versions, ClusterScoped: true,
	}, newClass),
	objects.Custom(objects.Type{Kind: KindGateway, Group: gatewayv1.GroupName, Resource: "gateways", Versions: versions}, newGateway),
	objects.Custom(objects.Type{
		Kind: KindHTTPRoute, Group: gatewayv1.GroupName, Resource: "httproutes", Versions: versions, Layout: HTTPRouteLayout,
		LayoutHint: "a rule takes timeouts: {request, backendRequest} and retry: {attempts, codes, backoff}, beside backendRefs",
	}, NewHTTPRoute),
	objects.Custom(objects.Type{
		Kind: KindGRPCRoute, Group: gatewayv1.GroupName, Resource: "grpcroutes", Versions: []string{"v1", "v1alpha2"},
		Layout:     objects.Shape{"rules": {"matches": {}, "backendRefs": {}}},
		LayoutHint: "a GRPCRoute takes none, so they belong in the proxy's own policy or annotations",
	}, newGRPCRoute),
}

var versions = []string{"v1", "v1beta1"}

// GatewayNameLabel is on the pods that run a Gateway.
const GatewayNameLabel = "gateway.networking.k8s.io/gateway-name"

// Class is a GatewayClass.
type Class struct {
	objects.Meta
	classSpec
}

type classSpec struct {
	Controller string `json:"controllerName"`
}

func newClass(meta objects.Meta, spec *classSpec) objects.Object { return &Class{meta, *spec} }

// Gateway is a Gateway, with only its listeners for HTTP and HTTPS.
type Gateway struct {
	objects.Meta
	gatewaySpec
}

type gatewaySpec struct {
	Class     string     `json:"gatewayClassName"`
	Listeners []listener `json:"listeners"`
}

// listener serves all hosts if it names none.
type listener struct {
	Name     string `json:"name"`
	Host     string `json:"hostname"`
	Port     int32  `json:"port"`
	Protocol string `json:"protocol"`
}

func newGateway(meta objects.Meta, spec *gatewaySpec) objects.Object {
	spec.Listeners = reader.Filter(spec.Listeners, func(l listener) bool { return l.Protocol == "HTTP" || l.Protocol == "HTTPS" })
	return &Gateway{meta, *spec}
}

// Section is an object, or one named listener, port or rule of it.
type Section struct {
	objects.Ref
	Section string
}

// PolicyTarget is a reference from a policy to an object of its own namespace, or to a GatewayClass.
type PolicyTarget struct {
	Kind        objects.Kind `json:"kind"`
	Name        string       `json:"name"`
	SectionName string       `json:"sectionName"`
}

// In resolves the reference for a policy in a namespace.
func (t PolicyTarget) In(namespace string) Section {
	if t.Kind == KindGatewayClass {
		namespace = ""
	}
	return Section{Ref: objects.Ref{Kind: t.Kind, Namespace: namespace, Name: t.Name}, Section: t.SectionName}
}

// TargetKey finds the policies that name an object as their target.
func TargetKey(target objects.Ref) string { return "target " + target.String() }
