package evaluate

import (
	"fmt"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/diag"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// lookupFor returns a look-up that reports every untrustworthy object that it hands out.
func (o *observer) lookupFor(service *chain.Service) objects.Lookup {
	return reportingLookup{Lookup: o.lookup, observer: o, service: service}
}

type reportingLookup struct {
	objects.Lookup
	observer *observer
	service  *chain.Service
}

func (w reportingLookup) Get(ref objects.Ref) objects.Object {
	object := w.Lookup.Get(ref)
	if object != nil {
		w.note(object.Metadata())
	}
	return object
}

func (w reportingLookup) Find(kind objects.Kind, key string) []objects.Object {
	found := w.Lookup.Find(kind, key)
	for _, object := range found {
		w.note(object.Metadata())
	}
	return found
}

func (w reportingLookup) note(meta *objects.Meta) {
	if meta.File == nil { // A cluster's objects stay when their kind can no longer be read.
		w.observer.noteUnreadable(w.service, meta.Namespace, meta.Kind)
	}
	if meta.Problem == "" {
		return
	}
	cause, fix := diag.Malformed, "correct that in the object"
	if meta.File != nil && meta.File.HasVariant {
		cause, fix = diag.Ambiguous, "of a base and its overlays, check each rendered result on its own; otherwise remove one of the two"
	} else if meta.Kind == objects.KindConfigMap && meta.File == nil {
		cause, fix = diag.Unreadable, "make it readable"
	}
	w.observer.note(cause, w.service, fmt.Sprintf("%s cannot be relied on: %s", meta.Ref, meta.Problem), fix, meta.Field(""))
}
