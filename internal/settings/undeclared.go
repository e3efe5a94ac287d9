package settings

import (
	"slices"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
)

// inspectUndeclared finds the variables that would change a call's arithmetic, and
// that the budget has no value for. An application obeys them all the same.
func (t *Target) inspectUndeclared(spec *v1alpha1.Spec, asFound bool) {
	scope := prefixOf(spec)
	for _, call := range t.Service.Calls {
		prefix, layer := callPrefix(scope, call), &call.Declared
		look := func(suffix string, format format) {
			if setting, found := t.undeclared(prefix+suffix, asFound); found {
				setting.Variable = &Variable{Name: prefix + suffix, Call: call, format: format}
				t.Undeclared = append(t.Undeclared, setting)
			}
		}
		if layer.Overall.Value == 0 {
			look("TOTAL_TIMEOUT_MS", scalar{call: call, quantity: TotalTimeout})
		}
		if !layer.Repeats {
			look("RETRY_STATUS_CODES", conditions{call})
		}
		if layer.Attempts > 1 {
			continue
		}
		look("BACKOFF_INITIAL_MS", scalar{call: call, quantity: backoffInitial})
		look("BACKOFF_MAX_MS", scalar{call: call, quantity: backoffMax})
		if !layer.Repeats {
			look("RETRY_WHEN", conditions{call})
		}
	}
}

// undeclared returns how the container has a variable, if it does.
func (t *Target) undeclared(name string, asFound bool) (setting Setting, found bool) {
	value, entry := t.env.direct(name)
	if entry == nil {
		value = t.env.inherited(name, "")
	}
	if !value.Set || value.Text == "" && value.Hidden == "" || slices.ContainsFunc(t.Settings, func(s Setting) bool { return s.Name == name }) {
		return setting, false
	}
	var owner *Delivery
	if isManaged(value.ConfigMap) {
		if holder := ReadRecord(&value.ConfigMap.Meta).holder("", value.Key); holder != nil && holder.Values[value.Key] == value.Text {
			owner = holder
		}
	} else if entry != nil {
		owner, _ = t.record.Owner(t.Workload, t.Container, entry)
	}
	if owner != nil && owner.Budget == t.budget && t.removes(name, value) {
		return Setting{State: Pending, Present: value, stays: asFound}, true
	}
	return t.observe(Setting{Present: value}, owner), true
}

// removes reports whether delivery takes one of the budget's own values away.
func (t *Target) removes(name string, value Value) bool {
	if value.ConfigMap != nil {
		return t.ConfigMap != nil && t.ConfigMap.Ref == value.ConfigMap.Ref && t.ConfigMap.Blocked == ""
	}
	return slices.Contains(t.Obsolete(), name)
}
