package evaluate_test

import (
	"strings"
	"testing"

	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/manifest"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/all"
)

// shopOnly is a cluster of which only the namespace shop can be read.
type shopOnly struct{ *manifest.Input }

func (shopOnly) Live() bool { return true }

func (shopOnly) Unreadable(kind objects.Kind, namespace string) string {
	if namespace == "shop" || all.Proxies.Types.Get(kind).ClusterScoped {
		return ""
	}
	return "only some namespaces are read"
}

func TestUnreadNamespacesAreMentionedOnce(t *testing.T) {
	const budget = `
apiVersion: timeoutbudget.dev/v1alpha1
kind: TimeoutBudget
metadata: {name: pay, namespace: shop}
spec:
  budget: 20s
  chain:
  - {name: web, timeout: 15s}
  - {name: payouts, timeout: 10s}
`
	input, err := (&manifest.Loader{Types: all.Proxies.Types}).Load(manifest.Stdin(strings.NewReader(budget)))
	if err != nil {
		t.Fatal(err)
	}
	result := evaluate.Budget(input.Budgets[0].TimeoutBudget, shopOnly{input}, evaluate.Options{})
	if len(result.Findings) > 0 || len(result.Assumed) != 1 || !strings.Contains(result.Assumed[0], "other namespaces") {
		t.Errorf("got the findings %v and the assumptions %q, want only an assumption about other namespaces", result.Findings, result.Assumed)
	}
}
