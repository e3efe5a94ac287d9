package e2e_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
)

// webhook puts a mutating admission webhook on loopback before the writes of a resource in the namespace.
func (w *world) webhook(resource string, admit func(*admissionv1.AdmissionRequest, *admissionv1.AdmissionResponse)) {
	var isInForce atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(in.Body).Decode(&review); err != nil {
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		if isInForce.Store(true); !*review.Request.DryRun {
			admit(review.Request, review.Response)
		}
		_ = json.NewEncoder(out).Encode(review) // The API server reports an answer that it does not get.
	}))
	w.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	configuration := fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
- name: policy.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
  clientConfig: {url: %[2]q, caBundle: %[3]s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  rules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%[4]s]}]
`, w.namespace, server.URL, base64.StdEncoding.EncodeToString(authority), resource)
	w.apply(configuration)
	w.Cleanup(func() { w.pipe(configuration, "delete") })
	w.eventually(func() string {
		w.pipe(deployment("probe")+"---\n{apiVersion: v1, kind: Pod, metadata: {name: probe}, spec: {containers: [{name: app, image: app}]}}", "create", "--dry-run=server")
		if !isInForce.Load() {
			return "the webhook is not in force yet"
		}
		return ""
	})
}

// forceDeadline makes the ledger's first variable 4750 in the pod spec at a path, whatever is written.
func (w *world) forceDeadline(resource, podSpec string) {
	w.webhook(resource, func(request *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) {
		if strings.Contains(string(request.Object.Raw), `"app":"ledger"`) {
			response.PatchType = new(admissionv1.PatchTypeJSONPatch)
			response.Patch = []byte(`[{"op": "replace", "path": "` + podSpec + `/containers/0/env/0/value", "value": "4750"}]`)
		}
	})
}

// delayWrites makes each of the operator's writes to a Deployment take 10 seconds, and returns how many have begun.
func (w *world) delayWrites() func() int {
	var asked atomic.Int32
	w.webhook("deployments", func(request *admissionv1.AdmissionRequest, _ *admissionv1.AdmissionResponse) {
		if !strings.HasSuffix(request.UserInfo.Username, ":timeoutbudget") {
			return
		}
		asked.Add(1)
		select {
		case <-time.After(10 * time.Second):
		case <-w.Context().Done():
		}
	})
	return func() int { return int(asked.Load()) }
}
