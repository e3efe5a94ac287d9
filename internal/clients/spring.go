package clients

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
)

var spring = client{name: v1alpha1.ClientSpring, forService: (*planner).addSpring}

// springProperties is a tree of properties: each value is another tree, or a leaf.
// They go into JSON because a name with a hyphen cannot be spelt as a variable.
type springProperties map[string]any

func (p springProperties) set(path string, value any) {
	if first, rest, nested := strings.Cut(path, "."); nested {
		inner, exists := p[first].(springProperties)
		if !exists {
			inner = springProperties{}
			p[first] = inner
		}
		inner.set(rest, value)
		return
	}
	p[path] = value
}

func springDuration(value chain.Millis) string { return strconv.FormatInt(int64(value), 10) + "ms" }

// addSpring renders all Spring calls of a service into one variable, each under the call's name.
func (p *planner) addSpring(calls []*chain.Call) {
	properties := springProperties{}
	for _, call := range calls {
		properties.setClient("spring.http.serviceclient."+call.Name, call)
		properties.set("resilience4j.timelimiter.instances."+call.Name+".timeoutDuration", springDuration(call.Declared.Window().Value))
		properties.setRetry(call)
	}
	// The defaults for all clients would cut some call short unless the calls agree.
	if !slices.ContainsFunc(calls, func(call *chain.Call) bool {
		return call.Declared.Window().Value != calls[0].Declared.Window().Value || call.ConnectTimeout() != calls[0].ConnectTimeout()
	}) {
		properties.setClient("spring.http.client", calls[0])  // Boot 3.4 and 3.5
		properties.setClient("spring.http.clients", calls[0]) // Boot 4
	}
	p.add(&Variable{
		Name: "SPRING_APPLICATION_JSON", Value: JSON(properties),
		Native: true, Shared: true, Call: calls[0], alsoServes: calls, field: "client", format: springFormat(calls),
	})
}

func (p springProperties) setClient(prefix string, call *chain.Call) {
	p.set(prefix+".read-timeout", springDuration(call.Declared.Window().Value))
	if connect := call.ConnectTimeout(); connect > 0 {
		p.set(prefix+".connect-timeout", springDuration(connect))
	}
}

func (p springProperties) setRetry(call *chain.Call) {
	prefix, layer := "resilience4j.retry.instances."+call.Name+".", call.Declared
	if layer.StatusCheck > 0 { // Resilience4j would resend without asking.
		layer.Attempts = 1
	}
	for layer.Attempts > 1 && layer.FullTime(chain.Max) > layer.Overall.OrMax() { // It has no overall limit.
		layer.Attempts--
	}
	p.set(prefix+"maxAttempts", layer.Attempts)
	if layer.Attempts == 1 {
		return
	}
	if !layer.Repeats() { // By default it retries every exception.
		p.set(prefix+"retryExceptions", []string{"java.net.ConnectException"})
	}
	wait := layer.Backoff.Wait(1)
	if call.Retry.Jitter && wait > 1 { // Its jitter adds up to half.
		wait = wait * 2 / 3
		p.set(prefix+"enableRandomizedWait", true)
		p.set(prefix+"randomizedWaitFactor", 0.5)
	}
	p.set(prefix+"waitDuration", springDuration(wait))
	if wait > 0 { // It ignores the cap unless the multiplier and the factor are explicit.
		p.set(prefix+"enableExponentialBackoff", true)
		p.set(prefix+"exponentialBackoffMultiplier", 2)
		p.set(prefix+"exponentialMaxWaitDuration", springDuration(layer.Backoff.Max))
	}
}

// springFormat is the format of SPRING_APPLICATION_JSON, for these calls.
type springFormat []*chain.Call

func (f springFormat) read(text string) (figures []Figure, ok bool) {
	var tree map[string]any
	if json.Unmarshal([]byte(text), &tree) != nil {
		return nil, false
	}
	leaves := map[string]string{}
	flatten(leaves, "", tree)
	for _, call := range f {
		for _, property := range []struct {
			quantity Quantity
			paths    []string
		}{
			{Timeout, []string{"spring.http.serviceclient." + call.Name + ".read-timeout", "spring.http.clients.read-timeout", "spring.http.client.read-timeout"}},
			{Timeout, []string{"resilience4j.timelimiter.instances." + call.Name + ".timeoutDuration"}},
			{MaxAttempts, []string{"resilience4j.retry.instances." + call.Name + ".maxAttempts", "resilience4j.retry.configs.default.maxAttempts"}},
		} {
			i := slices.IndexFunc(property.paths, func(path string) bool { return leaves[relaxed(path)] != "" })
			if i < 0 {
				continue
			}
			found, ok := readSpringValue(scalar{call: call, quantity: property.quantity}, leaves[relaxed(property.paths[i])])
			if !ok {
				return nil, false
			}
			figures = append(figures, found...)
		}
	}
	return figures, true
}

// readSpringValue reads a duration with a unit, or else a bare number, which is milliseconds.
func readSpringValue(format scalar, text string) ([]Figure, bool) {
	if figures, ok := format.read(text); ok {
		return figures, true
	}
	format.unit = v1alpha1.UnitDuration
	return format.read(strings.TrimPrefix(strings.ToLower(text), "pt"))
}

func flatten(leaves map[string]string, prefix string, tree map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(tree)) {
		switch value := tree[key].(type) {
		case map[string]any:
			flatten(leaves, prefix+key+".", value)
		case string:
			leaves[relaxed(prefix+key)] = value
		case float64:
			leaves[relaxed(prefix+key)] = strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
}

var separators = strings.NewReplacer("-", "", "_", "")

// relaxed returns a property's name as Spring compares it.
func relaxed(path string) string { return strings.ToLower(separators.Replace(path)) }

func (springFormat) advise(figure Figure, to int64) string {
	if figure.Quantity == MaxAttempts {
		return fmt.Sprintf("so that resilience4j.retry.instances.%s.maxAttempts is %d", figure.Call.Name, to)
	}
	return fmt.Sprintf("so that the read-timeout and timeoutDuration of %s are %s", figure.Call.Name, springDuration(chain.Millis(to)))
}
