package e2e_test

import (
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"timeoutbudget.dev/timeoutbudget/test/controlplane"
)

// release runs the command, and returns its output with any error.
func (w *world) release(answer string, args ...string) string {
	command := plane.Command(plane.Binary, append([]string{"release", "-n", w.namespace}, args...)...)
	command.Stdin = strings.NewReader(answer)
	output, err := controlplane.Output(command)
	if err != nil {
		output += err.Error()
	}
	return output
}

func (w *world) consent(deployments ...string) {
	w.kubectl(slices.Concat([]string{"annotate", "deployment"}, deployments, []string{"timeoutbudget.dev/accept-from=" + w.namespace})...)
}

// deliveredData returns the data of the ConfigMap pay-api.
func (w *world) deliveredData() map[string]string {
	var found corev1.ConfigMap
	w.get("pay-api", &found)
	return found.Data
}

// shown is all that people can read of the operator's work.
func (w *world) shown() string {
	w.rest()
	return flat(w.kubectl("get", "tb,events", "-o", "jsonpath={.items[*].status} {.items[*].message}") + w.operator.Log())
}

func TestEveryOtherByteOfTheTemplateStays(t *testing.T) {
	for name, env := range map[string]string{
		"a name twice":            "env: [{name: OPTS, value: a}, {name: AGENT, value: b}, {name: OPTS, value: $(OPTS) $(AGENT)}]",
		"a chart's default first": "env: [{name: DB_URL, value: dev}, {name: DB_HOST, value: ledger}, {name: DB_URL, value: $(DB_HOST)/prod}]",
		"no variables":            "",
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t)
			w.pipe(deployment("api", env), "create")
			before := w.deployment("api").Spec.Template
			for _, deadline := range [][2]string{{"10s", "9500"}, {"20s", "19000"}} {
				w.apply(single("api", deadline[0], ""))
				w.awaitEnv("api", "TB_DEADLINE_MS="+deadline[1])
				want := before.DeepCopy()
				want.Spec.Containers[0].Env = slices.Insert(want.Spec.Containers[0].Env, 0, corev1.EnvVar{Name: "TB_DEADLINE_MS", Value: deadline[1]})
				equal(w, "the delivered template", w.deployment("api").Spec.Template, *want)
			}
			w.kubectl("delete", "tb", "api")
			w.contains(w.release("", "api", "--yes"), "released")
			equal(w, "the released template", w.deployment("api").Spec.Template, before)
		})
	}
}

// withDatabase is a budget whose workload api calls a database through the Postgres client.
func withDatabase(inject string) string {
	return budget("pay", "budget: 20s\nmode: Enforce\nchain:\n- {name: api, timeout: 10s, inject: "+inject+", workloads: [{}], calls: [{to: db, client: Postgres}]}\n- {name: db, timeout: 5s}")
}

const pgOptions = "-c statement_timeout=4750"

func TestAVariableWithOtherSettingsDoesNotShadowASecret(t *testing.T) {
	w := running(t)
	w.apply(deployment("api", "envFrom: [{secretRef: {name: db}}]"))
	w.consent("api")
	w.apply(withDatabase("Env"))
	w.await("pay", "Injected=SecretMaySet", unobserved)
	w.rest()
	equal(w, "the variables", w.env("api"), map[string]string{})
	w.kubectl("annotate", "deployment/api", "timeoutbudget.dev/not-in-secrets=PGOPTIONS")
	w.awaitEnv("api", "PGOPTIONS="+pgOptions)
	w.await("pay", faultless)
	equal(w, "writes", w.restartsOf("api"), 1)

	w.apply(deployment("api", "envFrom: [{secretRef: {name: db}}, {configMapRef: {name: pay-api}}]"))
	w.kubectl("annotate", "deployment/api", "timeoutbudget.dev/not-in-secrets-")
	w.rest()
	w.apply(withDatabase("ConfigMap"))
	w.await("pay", "Injected=SecretMaySet")
	equal(w, "PGOPTIONS in the ConfigMap", w.deliveredData()["PGOPTIONS"], "")
}

func TestPgBouncerGetsNoPGOPTIONS(t *testing.T) {
	w := running(t)
	w.apply(deployment("api"), service("db"), strings.Replace(deployment("db"), "app:v1", "bitnami/pgbouncer:1.24", 1))
	w.consent("api")
	w.apply(withDatabase("Env"))
	w.await("pay", "Ready=True", "Compliant=False", "ValueNotExpressible")
	w.awaitEnv("api", "TB_DB_TIMEOUT_MS=5000", "PGOPTIONS=")
}

func TestAnInitContainerThatTakesTheConfigMapMustConsent(t *testing.T) {
	w := running(t)
	takes := "envFrom: [{configMapRef: {name: pay-api}}]"
	w.apply(deployment("api", takes), deployment("migrate")+"      initContainers: [{name: init, image: app, "+takes+"}]\n")
	w.consent("api")
	w.apply(withDatabase("ConfigMap"))
	w.await("pay", "Injected=NoConsent")
	equal(w, "PGOPTIONS", w.deliveredData()["PGOPTIONS"], "")
	w.consent("migrate")
	w.await("pay", "Injected=RollingOut")
	equal(w, "PGOPTIONS", w.deliveredData()["PGOPTIONS"], pgOptions)
	equal(w, "writes", w.restartsOf("api"), 1)
}

func TestAWorkloadThatDoesNotTakeTheConfigMapIsNotRestarted(t *testing.T) {
	w := running(t)
	w.apply(deployment("api"), single("pay", "10s", "inject: ConfigMap"))
	w.await("pay", "Injected=ConfigMapNotReferenced")
	w.rest()
	equal(w, "the ConfigMap", w.deliveredData(), map[string]string{"TB_DEADLINE_MS": "9500"})
	equal(w, "writes", w.restartsOf("api"), 0)
}

func TestAWorkloadRestartsOnceThoughAVariableWaitsForConsent(t *testing.T) {
	w := running(t)
	w.apply(deployment("api"), single("api", "10s", "env: [{name: SERVER_TIMEOUT, value: Deadline}]"))
	w.await("api", "Injected=NoConsent")
	w.rest()
	w.consent("api")
	w.awaitEnv("api", "TB_DEADLINE_MS=9500", "SERVER_TIMEOUT=9500")
	equal(w, "writes", w.restartsOf("api"), 1)
}

func TestReleaseLeavesWhatIsStillNeeded(t *testing.T) {
	w := running(t)
	w.apply(deployment("api"), deployment("web", "args: [--limit=$(TB_DEADLINE_MS)]"),
		budget("a", "budget: 20s\nmode: Enforce\nchain: [{name: web, timeout: 15s, workloads: [{}]}, {name: api, timeout: 10s, workloads: [{}]}]"))
	w.awaitEnv("web", "TB_API_TIMEOUT_MS=10000")
	w.apply(strings.Replace(single("r", "10s", ""), "{name: r}", "{name: r, annotations: {timeoutbudget.dev/rollout: Paused}}", 1))
	w.kubectl("delete", "tb", "a")
	w.contains(w.release("", "b", "--yes"), "no budget is named b", "exit status 2")

	w.contains(w.release("", "a", "--yes"), "/api will not change", "since budget "+w.namespace+"/r wants it", "since it refers to it as $(TB_DEADLINE_MS)")
	equal(w, "the variables of api", w.env("api"), map[string]string{"TB_DEADLINE_MS": "9500"})
	equal(w, "the variables of web", w.env("web"), map[string]string{"TB_DEADLINE_MS": "14250"})
	w.await("r", "!SettingOverridden")
}

func TestReleaseRefusesWhereAKindCannotBeRead(t *testing.T) {
	w := newWorld(t)
	w.kubectl("create", "role", "releaser", "--verb=get,list,patch", "--resource=deployments,timeoutbudgets")
	w.kubectl("create", "rolebinding", "releaser", "--role=releaser", "--user=releaser")
	w.contains(w.release("", "--all", "--as=releaser"), "cannot read workloads", "statefulsets")
}

func TestTheTextOfARefusalIsNeverRepeated(t *testing.T) {
	const secret = `hun"ter2`
	w := running(t)
	w.apply(deployment("api", "args: ['"+secret+"']"), single("api", "10s", ""))
	w.awaitEnv("api", "TB_DEADLINE_MS=9500")
	w.webhook("deployments", func(request *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) {
		quoted := string(request.Object.Raw)
		response.Allowed, response.Warnings = false, []string{quoted}
		response.Result = &metav1.Status{Code: 403, Reason: metav1.StatusReason(quoted), Message: quoted}
	})
	w.apply(single("api", "20s", ""))
	w.await("api", "Injected=WriteFailed")
	shown := w.shown()
	w.kubectl("delete", "tb", "api")
	for _, text := range []string{shown, w.release("", "api", "--yes")} {
		if w.contains(text, "the admission webhook policy.example.com refused it (403 Forbidden)"); strings.Contains(text, "ter2") {
			t.Errorf("the refusal shows a password:\n%s", text)
		}
	}
}

func TestAMappedVariableIsShownOnlyWithConsentOrIfNamedLikeALimit(t *testing.T) {
	w := running(t)
	w.apply(deployment("api", `env: [{name: HSM_PIN, value: "731942"}, {name: READ_TIMEOUT, value: "8123"}]`), configMap("peek-api", `{HSM_PIN: "731942"}`),
		single("api", "10s", "env: [{name: HSM_PIN, value: Deadline}, {name: READ_TIMEOUT, value: Deadline}]"),
		budget("peek", "budget: 20s\nchain: [{name: api, inject: ConfigMap, env: [{name: HSM_PIN, value: Deadline}]}]"))
	w.await("api", "NotObserved")
	w.await("peek")
	shown := w.shown()
	if w.contains(shown, "8123"); strings.Contains(shown, "731942") || strings.Contains(shown, "731.942") {
		t.Errorf("the number is shown:\n%s", shown)
	}
	w.consent("api")
	w.await("api", "CallerCutsShort")
}
