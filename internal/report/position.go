package report

import (
	"fmt"
	"path/filepath"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
	"timeoutbudget.dev/timeoutbudget/internal/textfmt"
)

// Position is a line of a file. It is zero for what came from a cluster.
type Position struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// FileLine returns file:line, or nothing for what came from a cluster.
func (p Position) FileLine() string {
	if p.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", textfmt.OneLine(p.File), p.Line)
}

// path returns the file as a repository names it: with slashes, and without a leading ./.
func (p Position) path() string { return filepath.ToSlash(filepath.Clean(p.File)) }

// Locate returns the line to change for a finding. Where that is in an object
// from a cluster, it gives the budget's own entry for the service.
func (b Budget) Locate(finding *rules.Finding) Position {
	place, file := finding.At(), b.File
	if place.Kind != "" {
		object := b.Lookup.Get(objects.Ref{Kind: objects.Kind(place.Kind), Namespace: place.Namespace, Name: place.Name})
		if object != nil && object.Metadata().File != nil {
			file = object.Metadata().File
		} else {
			place = b.entry(finding.Service)
		}
	}
	if file == nil {
		return Position{}
	}
	return Position{File: file.Path, Line: file.Line(place.Field)}
}

func (b Budget) entry(name string) chain.Place {
	for _, service := range b.Services {
		if service.Name == name {
			return service.Field("name")
		}
	}
	return chain.Place{}
}
