package e2e_test

import (
	"fmt"
	"strings"
	"testing"
)

// serveVirtualServices installs a CRD that serves only one of its versions, or for "" none.
func (w *world) serveVirtualServices(served string) {
	w.Helper()
	crd := `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: virtualservices.networking.istio.io}
spec:
  group: networking.istio.io
  scope: Namespaced
  names: {kind: VirtualService, plural: virtualservices}
  versions:
`
	lines := []string{crd}
	for _, version := range []string{"v1", "v1beta1", "v9"} {
		lines = append(lines, fmt.Sprintf("  - {name: %s, served: %t, storage: %t, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}",
			version, version == served, version == "v1"))
	}
	w.apply(strings.Join(lines, "\n"))
}

func TestACRDKeepsItsObjectsWhenItsServedVersionChanges(t *testing.T) {
	p := &proxied{world: newWorld(t)}
	var err error
	p.proxy, err = plane.StartProxy()
	p.must(err)
	p.serveVirtualServices("v1")
	t.Cleanup(func() {
		p.stopOperator()
		p.proxy.Close()
		p.serveVirtualServices("v1")
		p.kubectl("delete", "crd", "virtualservices.networking.istio.io")
	})
	p.kubectl("wait", "--for=condition=Established", "crd/virtualservices.networking.istio.io")
	p.apply(append(p.meshed(), virtualService("payments", "timeout: 3s"))...)
	p.start()
	p.await("pay", "ProxyCutsShort")
	p.awaitWatches("virtualservices")
	p.writesNothing(func() {
		p.serveVirtualServices("v1beta1")
		p.eventually(func() string {
			if _, err := p.try("", "get", "--raw", "/apis/networking.istio.io/v1/virtualservices"); err == nil {
				return "v1 is still served"
			}
			return ""
		})
		p.proxy.CutWatches("virtualservices")
		p.awaitWatches("virtualservices")
	})

	p.stopOperator()
	p.start("--stale-after=500ms")
	for _, unknown := range []string{"v9", ""} {
		p.rest()
		p.serveVirtualServices(unknown)
		p.contains(fmt.Sprint(p.await("pay", "NotObserved", "ProxyCutsShort").Status.Findings), "does not serve virtualservices.networking.istio.io as v1 or")
		if unknown != "" {
			p.contains(fmt.Sprint(p.check("", "--cluster")), "NotObserved", "does not serve")
		}
		p.serveVirtualServices("v1")
		p.await("pay", "!NotObserved", "ProxyCutsShort")
	}
}
