.PHONY: test-pods

TAGS := $(TAGS),pods

# Nothing can be fetched inside the namespaces, so all is fetched before.
test-pods: ## Change a budget under traffic, on a real node; needs root on Linux
	@hack/isolate.sh true
	@set -e; for program in etcd kube-apiserver kubectl kube-controller-manager kube-scheduler kubelet containerd runc ptp helm postgres; do \
		hack/tool.sh $$program >/dev/null; \
	done
	@go -C examples/reference mod download
	@$(MAKE) --no-print-directory image PLATFORMS=linux/$$(go env GOARCH) DIST=bin/pods VERSION=pods
	@echo "==> Running the operator and the reference chain as pods (about three minutes, once built)"
	@cd test/pods && go test -tags pods -exec $(CURDIR)/hack/isolate.sh -count=1 -v -timeout 30m $(TESTFLAGS)
