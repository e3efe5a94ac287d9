// Package manifest reads sources of YAML and JSON into budgets and objects, each
// with the lines of its fields.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/parallel"
)

// maxErrors keeps one mistake that is repeated all over a repository readable.
const maxErrors = 30

// Loader reads input.
type Loader struct {
	// Types are the kinds to read besides budgets.
	Types objects.TypeList
	// Namespace is given to objects that name none.
	Namespace string
	// OnRead, if set, is told how many more documents have been read.
	OnRead func(documents int)
}

// Budget is a budget that the API server would accept.
type Budget struct {
	*v1alpha1.TimeoutBudget
	// File is nil for a budget from a cluster.
	File *objects.File
}

// Error is a fault in the input, with its place.
type Error struct {
	Path string
	// Line is 0 for a fault of the whole file.
	Line  int
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Path + ": " + e.Cause
	}
	return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, e.Cause)
}

// Load reads sources into one Input. Its error joins every *Error found.
func (l *Loader) Load(sources ...Source) (*Input, error) {
	input := &Input{Store: objects.NewStore(), types: l.Types, gaps: map[gap]string{}}
	var faults []error
	parse := func(batch []*parsed) []*parsed {
		(&parser{types: l.Types, namespace: cmp.Or(l.Namespace, "default")}).parseBatch(batch)
		return batch
	}
	// Batches, not files, are the unit of work, so one long stream uses every core.
	for batch := range parallel.Map(runtime.GOMAXPROCS(0), batches(sources), parse) {
		for _, document := range batch {
			input.take(document)
			slices.SortStableFunc(document.faults, func(a, b *Error) int { return a.Line - b.Line })
			for _, fault := range document.faults {
				faults = append(faults, fault)
			}
		}
		if l.OnRead != nil {
			l.OnRead(len(batch))
		}
	}
	if more := len(faults) - maxErrors; more > 0 {
		faults = append(faults[:maxErrors], fmt.Errorf("and %d more", more))
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return input, nil
}
