package report

import (
	"bufio"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/rules"
)

// The part of SARIF 2.1.0 that is written. A test validates it against the schema.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version,omitempty"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		FullDescription  sarifText `json:"fullDescription"`
		Help             sarifText `json:"help"`
		Default          struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID       string             `json:"ruleId"`
		RuleIndex    int                `json:"ruleIndex"`
		Level        string             `json:"level"`
		Message      sarifText          `json:"message"`
		Locations    []sarifLocation    `json:"locations"`
		Suppressions []sarifSuppression `json:"suppressions"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation,omitzero"`
		Logical []sarifLogical `json:"logicalLocations"`
	}
	sarifLogical struct {
		Name string `json:"fullyQualifiedName"`
	}
	sarifSuppression struct {
		Kind          string `json:"kind"`
		Justification string `json:"justification"`
	}
)

var (
	sarifLevels = map[rules.Severity]string{rules.Error: "error", rules.Warning: "warning", rules.Waived: "note"}
	// In a SARIF message, [text](target) is a link, and {0} a placeholder.
	sarifEscaper = strings.NewReplacer("](", "] (", "{", "{{", "}", "}}")
)

func sarifMessage(text string) sarifText { return sarifText{sarifEscaper.Replace(text)} }

// SARIF writes the findings for code scanning. Waived ones are suppressed results.
func SARIF(out *bufio.Writer, document *Document) {
	run := sarifRun{Results: make([]sarifResult, 0, document.Errors+document.Warnings)}
	run.Tool.Driver = sarifDriver{Name: "timeoutbudget", Version: document.Version}
	for _, rule := range rules.All {
		described := sarifRule{
			ID: rule.Name, Help: sarifMessage(rule.Fix),
			ShortDescription: sarifMessage(rule.Summary), FullDescription: sarifMessage(rule.Why),
		}
		described.Default.Level = sarifLevels[rule.Severity]
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, described)
	}
	for _, budget := range document.Budgets {
		for _, finding := range budget.Findings {
			run.Results = append(run.Results, newSARIFResult(budget.id(), &finding))
		}
	}
	writeJSON(out, sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}})
}

func newSARIFResult(budget string, finding *FindingDocument) sarifResult {
	location := sarifLocation{Logical: []sarifLogical{{Name: budget + "/" + finding.Service}}}
	if finding.File != "" {
		uri := url.URL{Path: finding.path()}
		if filepath.IsAbs(finding.File) {
			uri.Scheme = "file"
		}
		location.Physical.Artifact.URI = uri.String()
		location.Physical.Region.StartLine = finding.Line
	}
	result := sarifResult{
		RuleID: finding.Rule, RuleIndex: slices.Index(rules.All, rules.Find(finding.Rule)), Level: sarifLevels[finding.Severity],
		Message: sarifMessage(budget + ": " + finding.body()), Locations: []sarifLocation{location},
		Suppressions: []sarifSuppression{}, // All results of a run must have the list, if any has.
	}
	if finding.Severity == rules.Waived {
		result.Suppressions = []sarifSuppression{{Kind: "inSource", Justification: finding.Waiver}}
	}
	return result
}
