package schema

import (
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/manifest/yamlnode"
)

// celRules holds the meaning of each CEL rule in the CRD, by its message. A test
// fails if one is missing, and another compares the verdicts with a real API server's.
var celRules = map[string]func(*yaml.Node) bool{
	"needs a unit, such as 20s or 250ms":   hasUnit,
	"needs a unit, such as 5% or 200ms":    func(node *yaml.Node) bool { return hasUnit(node) || strings.HasSuffix(node.Value, "%") },
	"must be a duration of at most 8760h":  durationFrom(0),
	"must be a duration from 2ms to 8760h": durationFrom(2 * time.Millisecond),
	"must be a date in the calendar, such as 2027-06-30": func(node *yaml.Node) bool {
		_, err := v1alpha1.Date(node.Value).Day()
		return err == nil
	},
	"an external service needs a timeout, since none can be derived for it": func(entry *yaml.Node) bool {
		external := yamlnode.Child(entry, "external")
		if external == nil || yamlnode.Child(entry, "timeout") != nil {
			return true
		}
		_, value := yamlnode.Scalar(external)
		return value != "true"
	},
	"an Argo Rollout takes no Env: set inject to ConfigMap or None": func(entry *yaml.Node) bool {
		workloads := yamlnode.Child(entry, "workloads")
		inject := yamlnode.Text(yamlnode.Child(entry, "inject"))
		if workloads == nil || inject != "" && inject != string(v1alpha1.InjectEnv) {
			return true
		}
		return !slices.ContainsFunc(workloads.Content, func(workload *yaml.Node) bool {
			return yamlnode.Text(yamlnode.Child(yamlnode.Resolve(workload), "kind")) == "Rollout"
		})
	},
}

func hasUnit(node *yaml.Node) bool {
	return yamlnode.TypeOf(node) == yamlnode.String && node.Value != "" && strings.ContainsAny(node.Value[len(node.Value)-1:], "smh")
}

func durationFrom(least time.Duration) func(*yaml.Node) bool {
	return func(node *yaml.Node) bool {
		if !hasUnit(node) {
			return true
		}
		duration, err := time.ParseDuration(node.Value)
		return err == nil && duration >= least && duration <= 8760*time.Hour
	}
}
