package install

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"timeoutbudget.dev/timeoutbudget/test/controlplane"
)

// prometheusConfig scrapes as the chart's ServiceMonitor would have it.
const prometheusConfig = `global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [rules.yaml]
scrape_configs:
- job_name: timeoutbudget
  scheme: https
  tls_config: {insecure_skip_verify: true}
  authorization: {credentials: %q}
  static_configs: [{targets: [%q], labels: {namespace: home}}]
`

// A real Prometheus evaluates the chart's rules on what the operator serves. Alerts
// count as soon as they are pending, so nothing waits for minutes.
func TestEachAlertIsRaisedByItsFault(t *testing.T) {
	address := freeAddress(t)
	home, token := installForScraping(t)
	operator := runPod(t, home, "--metrics-bind-address="+address)
	rules := rendered(t, "PrometheusRule", "--set=metrics.alerts.enabled=true")
	prometheus := startPrometheus(t, fmt.Sprintf(prometheusConfig, token, address), rules)
	sound, invalid, violated, missing, refused := newNamespace(t), newNamespace(t), newNamespace(t), newNamespace(t), newNamespace(t)
	unseen := newNamespace(t)

	addPayments(t, sound)
	applyExample(t, invalid, "payment/app.yaml", "broken/budget.yaml")
	addPayments(t, violated)
	kubectl(t, "set", "env", "--namespace", violated, "deployment/payments", "TB_LEDGER_DB_TIMEOUT_MS=30000")
	applyExample(t, missing, "payment/budget.yaml")
	addUnverifiedPayments(t, unseen)
	applyExample(t, refused, "payment/app.yaml")
	want := []string{
		"TimeoutBudgetInvalid " + invalid, "TimeoutBudgetViolated " + violated,
		"TimeoutBudgetNotVerified " + missing, "TimeoutBudgetNotVerified " + unseen,
	}
	awaitAlerts(t, prometheus, want...)

	withdrawWrites(t, home)
	applyExample(t, refused, "payment/budget.yaml")
	want = append(want, "TimeoutBudgetOperatorFailing", "TimeoutBudgetRolloutWaiting "+refused, "TimeoutBudgetNotVerified "+refused)
	awaitAlerts(t, prometheus, want...)

	// The rate of errors takes five minutes to fall.
	must(t, operator.Stop())
	awaitAlerts(t, prometheus, "TimeoutBudgetOperatorDown", "TimeoutBudgetOperatorFailing")
	raised := map[string]bool{"TimeoutBudgetOperatorDown": true}
	for _, alert := range want {
		raised[strings.Fields(alert)[0]] = true
	}
	if count := strings.Count(rules, "- alert: "); count != len(raised) {
		t.Errorf("the chart has %d alerts, and this test raises %d", count, len(raised))
	}
}

// promtool plays hours of series, which a real Prometheus would have to wait for.
func TestOnlyABudgetThatStaysUnverifiedFires(t *testing.T) {
	path, err := controlplane.Tool("promtool")
	if err != nil {
		t.Skipf("conda-forge has no promtool, so it must be on PATH or come from apt-get: %v", err)
	}
	command := exec.Command(path, "test", "rules", "unverified.yaml")
	command.Dir = t.TempDir()
	must(t, os.CopyFS(command.Dir, os.DirFS("testdata/promtool")))
	rules := rendered(t, "PrometheusRule", "--set=metrics.alerts.enabled=true")
	must(t, os.WriteFile(filepath.Join(command.Dir, "rules.yaml"), []byte(rules), 0o600))
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func startPrometheus(t *testing.T, config, rules string) (url string) {
	t.Helper()
	path, err := controlplane.Tool("prometheus")
	must(t, err)
	address := freeAddress(t)
	command := exec.Command(path, "--config.file=prometheus.yaml", "--storage.tsdb.path=data", "--web.listen-address="+address)
	command.Dir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(command.Dir, "prometheus.yaml"), []byte(config), 0o600))
	must(t, os.WriteFile(filepath.Join(command.Dir, "rules.yaml"), []byte(rules), 0o600))
	process, err := plane.StartProcess(command)
	must(t, err)
	t.Cleanup(func() {
		if process.Kill(); t.Failed() {
			t.Log(process.Log())
		}
	})
	return "http://" + address
}

// awaitAlerts waits for exactly these alerts, each followed by its budget's namespace if it has one.
func awaitAlerts(t *testing.T, prometheus string, want ...string) {
	t.Helper()
	want = slices.Sorted(slices.Values(want))
	t.Logf("waiting for %q", want)
	awaitAnswer(t, prometheus+"/api/v1/alerts", "", http.StatusOK, func(body string) bool {
		var answer struct {
			Data struct {
				Alerts []struct{ Labels map[string]string }
			}
		}
		if json.Unmarshal([]byte(body), &answer) != nil {
			return false
		}
		var got []string
		for _, alert := range answer.Data.Alerts {
			got = append(got, strings.TrimSpace(alert.Labels["alertname"]+" "+alert.Labels["budget_namespace"]))
		}
		slices.Sort(got)
		return slices.Equal(got, want)
	})
}
