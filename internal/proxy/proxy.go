// Package proxy reads the meshes and gateways on a call, defaults included, and
// returns them as layers. Each proxy is a value in a package of its own, and
// package all lists them.
package proxy

import (
	"slices"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/gatewayapi"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/ingress"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/reader"
)

// Proxy describes a proxy. It sets only the fields for what it has.
type Proxy struct {
	// Name is as reports spell it.
	Name string
	// Types are its own kinds.
	Types objects.TypeList
	// ControlPlane is on the pods and ConfigMaps of its control plane, which are then found under its Key.
	ControlPlane objects.Label
	Release      *reader.Release
	// Sidecar is the name of its container in an application's pod.
	Sidecar string
	// Namespace is where it is usually installed, and PodLabel marks its own pods elsewhere.
	Namespace string
	PodLabel  objects.Label

	// Router reads its own kinds of route. Gateway and Ingress read the standard ones for it.
	Router   *reader.Router
	Gateway  *gatewayapi.Controller
	Ingress  *ingress.Controller
	Mesh     *Mesh
	Platform *Platform
}

// Platform runs services, and makes their Services and the proxies before them.
type Platform struct {
	// Kind is that of the object which has the name of such a Service.
	Kind objects.Kind
	// ServiceLabel is on the Services that it makes.
	ServiceLabel string
}

// Set is a list of proxies, with what follows from it.
type Set struct {
	Proxies []*Proxy
	// Types lists every kind that is read, the core ones included.
	Types      objects.TypeList
	routers    []*reader.Router
	routeKinds []objects.Kind
	meshes     []*Proxy
}

// NewSet returns the set of some proxies. Where it must be guessed which one serves a call, the first that may do so wins.
func NewSet(proxies ...*Proxy) *Set {
	s := &Set{Proxies: proxies, meshes: reader.Filter(proxies, func(p *Proxy) bool { return p.Mesh != nil })}
	s.Types = objects.CoreTypes(collect(proxies, func(p *Proxy) objects.Label { return p.ControlPlane }))
	for _, p := range proxies {
		s.Types = append(s.Types, p.Types...)
	}
	s.Types = slices.Concat(s.Types, gatewayapi.Types, ingress.Types)
	s.routers = append(collect(proxies, func(p *Proxy) *reader.Router { return p.Router }),
		gatewayapi.Router(collect(proxies, func(p *Proxy) *gatewayapi.Controller { return p.Gateway })),
		ingress.Router(collect(proxies, func(p *Proxy) *ingress.Controller { return p.Ingress })))
	for _, router := range s.routers {
		s.routeKinds = append(s.routeKinds, router.Kinds...)
	}
	return s
}

// collect returns one field of the proxies that set it.
func collect[T comparable](proxies []*Proxy, field func(*Proxy) T) (values []T) {
	var unset T
	for _, p := range proxies {
		if value := field(p); value != unset {
			values = append(values, value)
		}
	}
	return values
}

// Releases returns those of the proxies whose version matters.
func (s *Set) Releases() []*reader.Release {
	return collect(s.Proxies, func(p *Proxy) *reader.Release { return p.Release })
}

// IsSidecar reports whether a container of that name is a proxy, and not the application.
func (s *Set) IsSidecar(container string) bool {
	return container != "" && slices.ContainsFunc(s.Proxies, func(p *Proxy) bool { return p.Sidecar == container })
}

// IsProxy reports whether pods in a namespace, with these labels, are part of a proxy.
func (s *Set) IsProxy(namespace string, labels objects.Pairs) bool {
	return labels.Get(gatewayapi.GatewayNameLabel) != "" ||
		slices.ContainsFunc(s.Proxies, func(p *Proxy) bool { return namespace != "" && p.Namespace == namespace || labels.HasLabel(p.PodLabel) })
}
