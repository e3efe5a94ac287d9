package discover

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// address is a Service as a setting names it.
type address struct {
	to *service
	// port is 0 if none is given.
	port int32
	// tcp is true if the scheme is that of a database or a broker.
	tcp bool
}

var (
	// addressSetting matches the names of settings in which a bare word is a host.
	addressSetting = regexp.MustCompile(`(?i)(host|hostname|addr|address|addresse|url|uri|endpoint|server|service|svc|upstream|backend|target|broker)s?$`)
	// offPathSetting matches those whose addresses no request waits for. Words that
	// also occur inside others, as in HOTEL_URL, must begin one.
	offPathSetting = regexp.MustCompile(`(?i:otlp|jaeger|zipkin|statsd|tracing|telemetry|prometheus|^dd_|no_proxy|allowed|redirect)` +
		`|(?i:(^|[^a-z])(otel|metrics|sentry|cors))|Otel|Metrics|Sentry|Cors`)
	// ownNamespace matches a reference to the variable that usually holds it.
	ownNamespace = regexp.MustCompile(`\$[({]\w*NAMESPACE[)}]`)

	tcpSchemes = []string{"tcp", "postgres", "postgresql", "mysql", "mariadb", "sqlserver", "mongodb", "redis", "rediss", "amqp", "amqps", "kafka", "nats"}
)

// addresses returns the Services that a setting names, as seen from a namespace.
func (s *system) addresses(namespace, name, value string) (found []address) {
	if offPathSetting.MatchString(name) {
		return nil
	}
	if strings.Contains(value, "NAMESPACE") {
		value = ownNamespace.ReplaceAllLiteralString(value, namespace)
	}
	isAddress := addressSetting.MatchString(name)
	for word := range strings.FieldsFuncSeq(value, isSeparator) {
		key, rest, isPair := strings.Cut(word, "=")
		wantsHost := isAddress
		if isPair && !strings.Contains(key, "://") { // As in --host=db, or Host=db in a connection string.
			if offPathSetting.MatchString(key) {
				continue
			}
			word, wantsHost = rest, addressSetting.MatchString(key)
		}
		if one, ok := s.parseAddress(namespace, word, wantsHost); ok {
			found = append(found, one)
		}
	}
	return found
}

func isSeparator(r rune) bool { return r <= ' ' || strings.ContainsRune(`,;"'[]{}<>|`, r) }

// parseAddress reads a URL, a host and port, or a name with dots. Any word may
// equal the name of a Service, so a bare one counts only where a host is wanted.
func (s *system) parseAddress(namespace, word string, wantsHost bool) (found address, ok bool) {
	scheme, rest, isURL := strings.Cut(word, "://")
	if !isURL {
		scheme, rest = "", word
	}
	if scheme == "dns" || scheme == "xds" { // gRPC writes dns:///host.
		rest = strings.TrimPrefix(rest, "/")
	}
	rest, _, _ = strings.Cut(rest, "?")
	rest, _, _ = strings.Cut(rest[strings.LastIndex(rest, "@")+1:], "/")
	host, digits, _ := strings.Cut(rest, ":")
	port, err := strconv.ParseUint(digits, 10, 16)
	if !isURL && !wantsHost && err != nil && (digits != "" || !strings.Contains(host, ".")) {
		return found, false
	}
	if err == nil {
		found.port = int32(port)
	}
	found.to = s.resolve(namespace, strings.ToLower(strings.TrimSuffix(host, ".")))
	found.tcp = slices.Contains(tcpSchemes, scheme[strings.LastIndex(scheme, ":")+1:]) // Past jdbc: and the like.
	return found, found.to != nil
}

// resolve returns the service that cluster DNS would answer with, or nil.
func (s *system) resolve(namespace, host string) *service {
	local, domain, isFull := strings.Cut(host+".", ".svc.")
	labels := strings.Split(strings.TrimSuffix(local, "."), ".")
	if len(labels) > 1 && isOrdinal(labels[0]) && s.services[objects.ServiceRef(labels[1], labels[0])] == nil && (len(labels) == 3 || !isFull) {
		labels = labels[1:] // One pod of a StatefulSet.
	}
	switch {
	case len(labels) == 1 && !isFull:
		return s.services[objects.ServiceRef(namespace, labels[0])]
	case len(labels) != 2:
		return nil
	case isFull && (domain == "" || domain == "cluster.local."): // It can be nothing but a Service.
		return s.named(objects.ServiceRef(labels[1], labels[0]))
	}
	return s.services[objects.ServiceRef(labels[1], labels[0])]
}

func isOrdinal(label string) bool {
	return strings.HasSuffix(strings.TrimRight(label, "0123456789"), "-")
}
