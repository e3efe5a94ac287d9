package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/manifest/schema"
	"timeoutbudget.dev/timeoutbudget/internal/manifest/yamlnode"
)

// budget reads a budget, refusing what the API server would under strict field validation.
func (p *parser) budget(node *yaml.Node) {
	p.encoder.encode(node, nil, p.document.Offset)
	budget := Budget{TimeoutBudget: &v1alpha1.TimeoutBudget{}, File: p.file(node)}
	faults := p.encoder.repeated
	if len(faults) == 0 {
		faults = schema.Validate(node)
	}
	if len(faults) == 0 {
		faults = p.decodeBudget(budget)
	}
	if len(faults) == 0 {
		p.document.budgets = append(p.document.budgets, budget)
		return
	}
	if p.lines == nil {
		p.lines = bytes.Split(p.document.Text, []byte("\n"))
	}
	for _, fault := range faults {
		line := p.lines[min(fault.Line, len(p.lines))-1]
		if templateLine(line) > 0 {
			p.document.fail(fault.Line, templateCause)
			return // What else looks wrong may only be the rest of the template.
		}
		if bytes.Contains(line, []byte("${")) {
			fault.Cause += "; this is an unrendered template: substitute its variables first, as envsubst does"
		}
		p.document.fail(fault.Line, fault.Cause)
	}
}

// decodeBudget decodes a budget that fits the schema, and checks its metadata,
// which the schema leaves to the API server's own code.
func (p *parser) decodeBudget(budget Budget) (faults []yamlnode.Fault) {
	at := func(path, cause string) {
		faults = append(faults, yamlnode.Fault{Line: budget.File.Line(path) - p.document.Offset, Cause: cause})
	}
	unknown, err := kjson.UnmarshalStrict(p.encoder.json, budget.TimeoutBudget, kjson.DisallowUnknownFields)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := strings.Replace(mismatch.Field, "ObjectMeta.", "", 1)
		at(field, fmt.Sprintf("%s has a %s of the wrong type: text that looks like a number, yes or no needs quotes", field, mismatch.Value))
		return faults
	} else if err != nil {
		at("metadata", err.Error())
		return faults
	}
	for _, err := range unknown {
		if fieldError, ok := err.(kjson.FieldError); ok { //nolint:errorlint // The library returns these unwrapped.
			at(fieldError.FieldPath(), err.Error())
		}
	}
	if want := v1alpha1.GroupVersion.String(); budget.APIVersion != want {
		at("apiVersion", fmt.Sprintf("apiVersion is %q, and must be %s", budget.APIVersion, want))
	}
	if budget.Kind != v1alpha1.Kind {
		at("kind", fmt.Sprintf("kind is %q, and must be %s", budget.Kind, v1alpha1.Kind))
	}
	budget.Namespace = cmp.Or(budget.Namespace, p.namespace)
	if budget.Name == "" && budget.GenerateName != "" {
		budget.Name = budget.GenerateName + "generated"
	}
	budget.ManagedFields, budget.Status = nil, v1alpha1.Status{}
	for _, invalid := range validation.ValidateObjectMeta(&budget.ObjectMeta, true, validation.NameIsDNSSubdomain, field.NewPath("metadata")) {
		at(invalid.Field, invalid.Error())
	}
	return faults
}
