package evaluate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/clients"
	"timeoutbudget.dev/timeoutbudget/internal/diag"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy"
)

// unusable returns and reports the variables of a service that would make a callee refuse its connections.
func (o *observer) unusable(service *Service, endpoints []*proxy.Endpoint) (variables []*clients.Variable) {
	for _, variable := range service.Variables {
		for _, call := range variable.SentOnConnect() {
			if !isPgBouncer(endpoints[call.To.Index]) {
				continue
			}
			variables = append(variables, variable)
			message := fmt.Sprintf("%s is PgBouncer, which refuses a client that sends %s or drops the setting, so the variable is not added", call.To.Name, variable.Name)
			fix := fmt.Sprintf("remove client, and set statement_timeout to %d on the database role", call.To.Deadline)
			o.note(diag.Inexpressible, service.Service, message, fix, call.Field("client"))
		}
	}
	return variables
}

// poolerLabels are how the Service of a PgBouncer is told where an operator makes it: CloudNativePG's, and Zalando's.
var poolerLabels = []string{"cnpg.io/poolerName", "connection-pooler"}

func isPgBouncer(endpoint *proxy.Endpoint) bool {
	if namesPgBouncer(endpoint.Name) || slices.ContainsFunc(endpoint.Workloads, runsPgBouncer) {
		return true
	}
	if endpoint.Service == nil {
		return false
	}
	for label, value := range endpoint.Service.Selector.All() {
		if slices.Contains(poolerLabels, label) || namesPgBouncer(value) {
			return true
		}
	}
	return false
}

// runsPgBouncer is false for a pod that has the server too, since callers may go to either.
func runsPgBouncer(workload *objects.Workload) bool {
	pooler := false
	for _, container := range workload.Pod.Containers {
		switch image := path.Base(container.Image); {
		case namesPgBouncer(image):
			pooler = true
		case strings.Contains(image, "postg") && !strings.Contains(image, "exporter"):
			return false
		}
	}
	return pooler
}

func namesPgBouncer(text string) bool { return strings.Contains(strings.ToLower(text), "pgbouncer") }
