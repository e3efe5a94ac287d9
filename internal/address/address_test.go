package address

import (
	"testing"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// The operator keeps each look-up as a dependency of the budget.
func TestNoLookUpForWhatCannotBeAHost(t *testing.T) {
	for name, value := range map[string]string{
		"LOG_LEVEL": "debug", "TB_DEADLINE_MS": "9500", "RATIO": "0.25", "BIND_ADDRESS": "0.0.0.0:8080", "AT": "12:30",
		"SELF_URL": "http://localhost:8080", "API_URL": "https://api.example.com/v1", "DB_HOST": "$(OTHER)", "FILE": "/etc/app.yaml",
		"OTEL_EXPORTER_OTLP_ENDPOINT": "http://collector:4318", "JAVA_OPTS": "-Xmx1g -Dmetrics.host=collector",
	} {
		Finder{Namespace: "shop", Exists: func(service objects.Ref, _ bool) bool {
			t.Errorf("%s=%s looked up %s", name, value, service)
			return false
		}}.InSetting(name, value)
	}
}
