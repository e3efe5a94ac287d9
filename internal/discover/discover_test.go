package discover

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/manifest"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/all"
)

func load(t *testing.T, text string) *manifest.Input {
	t.Helper()
	input, err := (&manifest.Loader{Types: all.Proxies.Types, Namespace: "shop"}).Load(manifest.Stdin(strings.NewReader(text)))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return input
}

func TestAddresses(t *testing.T) {
	for _, test := range []struct{ name, value, want string }{
		{"ANY", "http://orders/v1", "shop/orders"},
		{"ANY", "orders:8080", "shop/orders:8080"},
		{"ANY", "ledger.bank", "bank/ledger"},
		{"ANY", "HTTP://Ledger.Bank.svc.cluster.local.:80", "bank/ledger:80"},
		{"ANY", "dns:///orders:9000", "shop/orders:9000"},
		{"ANY", "http://orders.$(POD_NAMESPACE).svc", "shop/orders"},
		{"ANY", "http://elsewhere.bank.svc", "bank/elsewhere"},
		{"ANY", "postgres://orders:p/w@db:5432/orders?x=y", "shop/db:5432 tcp"},
		{"ANY", "jdbc:postgresql://db-0.db/orders", "shop/db tcp"},
		{"ANY", "Host=db;Database=orders", "shop/db"},
		{"ANY", "db-0.db.shop.svc:1,orders:2", "shop/db:1 shop/orders:2"},
		{"DB_HOST", "db", "shop/db"},
		{"", "--upstream=orders", "shop/orders"},
		{"HOTEL_URL", "http://orders", "shop/orders"},
		{"remoteLedgerUrl", "http://orders", "shop/orders"},
		{"BIOMETRICS_URL", "http://orders", "shop/orders"},

		{"KAFKA_GROUP_ID", "orders", ""},
		{"DB_NAME", "orders", ""},
		{"IMAGE", "orders:latest", ""},
		{"ANY", "https://orders.example.com", ""},
		{"ANY", "http://ledger", ""},
		{"ANY", "http://localhost:8080/orders", ""},
		{"ANY", "https://kubernetes.default.svc", ""},
		{"OTEL_EXPORTER_OTLP_ENDPOINT", "http://orders:4318", ""},
		{"APP_METRICS_URL", "http://orders", ""},
		{"pushMetricsUrl", "http://orders", ""},
		{"NO_PROXY", "orders.shop,db.shop", ""},
	} {
		s := &system{source: load(t, ""), services: map[objects.Ref]*service{}}
		for _, name := range [][2]string{{"shop", "orders"}, {"shop", "db"}, {"bank", "ledger"}} {
			s.add(objects.Ref{Kind: objects.KindService, Namespace: name[0], Name: name[1]}, nil)
		}
		var got []string
		for _, found := range s.withEvidence(s.finder("shop").InSetting(test.name, test.value), "") {
			got = append(got, strings.TrimSuffix(fmt.Sprintf("%s/%s:%d", found.to.Namespace, found.to.Name, found.port), ":0"))
			if found.tcp {
				got = append(got, "tcp")
			}
		}
		if diff := cmp.Diff(test.want, strings.Join(got, " ")); diff != "" {
			t.Errorf("%s=%s (-want +got):\n%s", test.name, test.value, diff)
		}
	}
}

// application writes a Service and a Deployment with the given variables.
func application(namespace, name, serviceType string, variables ...string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {name: %[2]q, namespace: %[1]q}, spec: {type: %[3]s, selector: {app: %[2]q}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[2]q, namespace: %[1]q},
  spec: {template: {metadata: {labels: {app: %[2]q}}, spec: {containers: [{name: app, env: [%[4]s]}]}}}}
`, namespace, name, serviceType, strings.Join(variables, ", "))
}

func addressOf(host string) string { return fmt.Sprintf(`{name: PEER, value: "http://%s"}`, host) }

// onlyGraph drafts from manifests, and returns the one budget as check would read it.
func onlyGraph(t *testing.T, manifests string) *chain.Graph {
	t.Helper()
	text := Discover(load(t, manifests), Options{Budget: 20 * chain.Second}).YAML()
	drafts := load(t, text)
	if len(drafts.Budgets) != 1 || drafts.Holds(objects.KindService) {
		t.Fatalf("want one budget and nothing else, got\n%s", text)
	}
	graph, defects := chain.New(&drafts.Budgets[0].Spec)
	if len(defects) > 0 {
		t.Fatalf("%v in\n%s", defects, text)
	}
	return graph
}

func TestDraftStaysWithinTheSchema(t *testing.T) {
	const services, calls = 140, 40
	var manifests strings.Builder
	for i := range services {
		var variables []string
		for j := range calls { // Round the ring, so that there are cycles too.
			variables = append(variables, addressOf(fmt.Sprint("s", (i*3+j+1)%services)))
		}
		serviceType := "ClusterIP"
		if i == 0 {
			serviceType = "LoadBalancer"
		}
		manifests.WriteString(application("shop", fmt.Sprint("s", i), serviceType, variables...))
	}
	input := load(t, manifests.String())
	drafts := load(t, Discover(input, Options{Budget: 20 * chain.Second}).YAML())
	for _, budget := range drafts.Budgets {
		if _, defects := chain.New(&budget.Spec); len(defects) > 0 {
			t.Errorf("%s: %v", budget.Name, defects)
		}
		for _, finding := range evaluate.Budget(budget.TimeoutBudget, input, evaluate.Options{}).Findings {
			if finding.Rule.Name == "UndeclaredCall" {
				t.Errorf("%s: %s", budget.Name, finding.Message)
			}
		}
	}
	if first := drafts.Budgets[0].Spec.Chain; len(first) != maxEntries || len(first[0].Calls) != maxCalls {
		t.Errorf("the first draft has %d entries and %d calls from its first, want both at their bounds", len(first), len(first[0].Calls))
	}
}

func TestNamesSurviveYAML(t *testing.T) {
	long := strings.Repeat("a", maxName)
	graph := onlyGraph(t, application("no", "on", "NodePort", addressOf("0x1f"), addressOf(long), addressOf(long+".other"))+
		application("no", "0x1f", "ClusterIP")+application("no", long, "ClusterIP")+application("other", long, "ClusterIP"))
	var got []string
	for _, service := range graph.Services {
		got = append(got, service.Name)
	}
	if diff := cmp.Diff([]string{"on", "0x1f", long, long[2:] + "-2"}, got); diff != "" {
		t.Errorf("entries (-want +got):\n%s", diff)
	}
}

func TestTextFromManifestsStaysInComments(t *testing.T) {
	const variable = `{name: "A\n---\n{apiVersion: v1, kind: Service, metadata: {name: x}}\r\u2028\u0085b: c", value: "http://orders"}`
	graph := onlyGraph(t, application("shop", "web", "NodePort", variable)+application("shop", "orders", "ClusterIP"))
	if len(graph.First().Calls) != 1 {
		t.Errorf("web has %d calls, want 1", len(graph.First().Calls))
	}
}
