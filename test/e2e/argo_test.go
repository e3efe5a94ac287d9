package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"timeoutbudget.dev/timeoutbudget/test/controlplane"
)

// Argo's controller does not run here, so these tests write a Rollout's status themselves.

func TestAnArgoRolloutRestartsByItsChecksum(t *testing.T) {
	w := running(t)
	w.installCRDs(controlplane.ArgoRollouts)
	w.apply(strings.Replace(workload("Rollout", "api", "envFrom: [{configMapRef: {name: pay-api}}]"), "apps/v1", "argoproj.io/v1alpha1", 1))
	for timeout, deadline := range map[string]string{"10s": "9500", "20s": "19000"} {
		w.apply(budget("pay", "budget: 60s\nmode: Enforce\nchain: [{name: api, timeout: "+timeout+", inject: ConfigMap, workloads: [{kind: Rollout}]}]"))
		w.await("pay", faultless, "Injected=RollingOut")
		w.contains(w.kubectl("get", "configmap", "pay-api", "-o", "jsonpath={.data}"), deadline)
		w.contains(w.kubectl("get", "rollouts", "api", "-o", "jsonpath={.spec.template}"), "timeoutbudget.dev/checksum", deadline, "app:v1")
	}
	equal(w, "writes", w.restartsOf("api"), 2)
}

func TestABorrowedTemplateIsDeliveredWhenTheRolloutsPodsHaveIt(t *testing.T) {
	w := running(t)
	w.installCRDs(controlplane.ArgoRollouts)
	w.startControllerManager()
	w.apply(strings.Replace(deployment("api"), "spec:\n", "spec:\n  replicas: 0\n", 1), `
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: canary}
spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: api}}`)
	w.rest()
	w.apply(single("api", "10s", ""))
	w.awaitEnv("api", "TB_DEADLINE_MS=9500")
	w.rest()
	w.contains(message(w.await("api", "Injected=RollingOut"), "Injected"), "Rollout "+w.namespace+"/canary")

	status := `{"status": {"observedGeneration": "1", "workloadObservedGeneration": "%d", "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1}}`
	w.kubectl("patch", "rollouts", "canary", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(status, w.deployment("api").Generation))
	w.await("api", "Injected=True")
}
