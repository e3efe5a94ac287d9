// Package schema checks budgets in files against the CRD itself, so that the two cannot drift apart.
// The API server's own validator has no lines, and compiling its CEL takes longer than a whole check.
package schema

import (
	"regexp"
	"sync"

	"go.yaml.in/yaml/v3"

	"timeoutbudget.dev/timeoutbudget/config/crd"
	"timeoutbudget.dev/timeoutbudget/internal/manifest/yamlnode"
)

// schema is the part of OpenAPI that the CRD uses.
type schema struct {
	Type        yamlnode.Type      `yaml:"type"`
	IntOrString bool               `yaml:"x-kubernetes-int-or-string"`
	Properties  map[string]*schema `yaml:"properties"`
	Required    []string           `yaml:"required"`
	Items       *schema            `yaml:"items"`
	MinItems    *int64             `yaml:"minItems"`
	MaxItems    *int64             `yaml:"maxItems"`
	Enum        []string           `yaml:"enum"`
	Pattern     string             `yaml:"pattern"`
	MinLength   int                `yaml:"minLength"`
	MaxLength   int                `yaml:"maxLength"`
	Minimum     *int64             `yaml:"minimum"`
	Maximum     *int64             `yaml:"maximum"`
	Validations []struct {
		Message string `yaml:"message"`
	} `yaml:"x-kubernetes-validations"`

	matcher func() *regexp.Regexp
}

var budgetSchema = sync.OnceValue(func() *schema {
	var definition struct {
		Spec struct {
			Versions []struct {
				Schema struct {
					Root *schema `yaml:"openAPIV3Schema"`
				} `yaml:"schema"`
			} `yaml:"versions"`
		} `yaml:"spec"`
	}
	if err := yaml.Unmarshal(crd.YAML, &definition); err != nil {
		panic(err) // It is generated and embedded.
	}
	root := definition.Spec.Versions[0].Schema.Root
	matchers := map[string]func() *regexp.Regexp{}
	root.each(func(s *schema) {
		if s.Pattern != "" && matchers[s.Pattern] == nil {
			matchers[s.Pattern] = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(s.Pattern) })
		}
		s.matcher = matchers[s.Pattern]
	})
	return root
})

func (s *schema) each(visit func(*schema)) {
	visit(s)
	for _, property := range s.Properties {
		property.each(visit)
	}
	if s.Items != nil {
		s.Items.each(visit)
	}
}
