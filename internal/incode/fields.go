package incode

import (
	"regexp"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
)

// set reads one field of a call. They are timeout, and those of a budget's retry with the same bounds.
func (c *Call) set(key, value *yaml.Node) (err error) {
	switch retry := &c.Retry; key.Value {
	case "timeout":
		if c.HasTimeout = true; value.Value != none {
			c.Timeout, err = timeout(key, value)
		}
	case "totalTimeout":
		var total chain.Millis
		total, err = timeout(key, value)
		retry.TotalTimeout = v1alpha1.Timeout(total.String())
	case "maxAttempts":
		retry.MaxAttempts, err = number(key, value, 1, 100)
	case "budgetPercent":
		retry.BudgetPercent, err = number(key, value, 1, 100)
	case "statusCodes":
		retry.StatusCodes, err = list(key, value, func(item *yaml.Node) (int32, error) { return number(key, item, 400, 599) })
	case "when":
		retry.When, err = list(key, value, func(item *yaml.Node) (v1alpha1.Failure, error) {
			return word(key, item, v1alpha1.FailureConnect, v1alpha1.FailureReset, v1alpha1.FailureTimeout)
		})
	case "backoff":
		if retry.Backoff = (&v1alpha1.Backoff{}); value.Kind != yaml.MappingNode {
			return faultAt(key, "backoff must have fields, such as {initial: 100ms}")
		}
		err = eachField(value, c.setBackoff)
	default:
		err = unknownField(key, "timeout, maxAttempts, when, statusCodes, backoff, totalTimeout and budgetPercent")
	}
	return err
}

func (c *Call) setBackoff(key, value *yaml.Node) (err error) {
	var wait chain.Millis
	switch backoff := c.Retry.Backoff; key.Value {
	case "initial":
		wait, err = duration(key, value)
		backoff.Initial = v1alpha1.Duration(wait.String())
	case "max":
		wait, err = duration(key, value)
		backoff.Max = v1alpha1.Duration(wait.String())
	case "jitter":
		backoff.Jitter, err = word(key, value, "Full", "None")
	default:
		err = unknownField(key, "initial, max and jitter")
	}
	return err
}

var fieldName = regexp.MustCompile(`^[A-Za-z_-]{1,32}$`)

func unknownField(key *yaml.Node, known string) error {
	if fieldName.MatchString(key.Value) {
		return faultAt(key, "%s is no field: there are %s", key.Value, known)
	}
	return faultAt(key, "a key is no field: there are %s", known)
}

func duration(key, value *yaml.Node) (chain.Millis, error) {
	parsed, err := time.ParseDuration(value.Value)
	if err != nil || parsed < 0 || chain.Millis(parsed.Milliseconds()) > chain.MaxTimeout {
		return 0, faultAt(key, "%s must be a duration with a unit, such as 4s or 500ms", key.Value)
	}
	return chain.Millis(parsed.Milliseconds()), nil
}

func timeout(key, value *yaml.Node) (chain.Millis, error) {
	limit, err := duration(key, value)
	if err == nil && limit < chain.MinTimeout {
		return 0, faultAt(key, "%s must be at least %s; a call that waits for ever has timeout: none", key.Value, chain.MinTimeout)
	}
	return limit, err
}

func number(key, value *yaml.Node, least, most int64) (int32, error) {
	parsed, err := strconv.ParseInt(value.Value, 10, 32)
	if err != nil || parsed < least || parsed > most {
		return 0, faultAt(key, "%s takes whole numbers from %d to %d", key.Value, least, most)
	}
	return int32(parsed), nil
}

func word[T ~string](key, value *yaml.Node, choices ...T) (T, error) {
	if !slices.Contains(choices, T(value.Value)) {
		return "", faultAt(key, "%s takes one of %v", key.Value, choices)
	}
	return T(value.Value), nil
}

func list[T any](key, value *yaml.Node, read func(*yaml.Node) (T, error)) (items []T, err error) {
	if value.Kind != yaml.SequenceNode {
		return nil, faultAt(key, "%s must be a list", key.Value)
	}
	for _, node := range value.Content {
		item, err := read(node)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}
