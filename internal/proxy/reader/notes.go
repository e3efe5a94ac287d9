package reader

import (
	"fmt"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/diag"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// Notes takes what a reader has to say besides its layers. A note may be added more than once.
type Notes struct {
	// Found lists the settings that do nothing, and what may be on the call and cannot be read.
	Found []diag.Note
	// Assumed lists what was taken for granted, such as a version, each as a sentence without a final stop.
	Assumed []string
	// ByMethod is true if the request's method decided whether some rule takes it.
	ByMethod bool
}

// Add notes something for a finding to report.
func (n *Notes) Add(cause diag.Cause, fix diag.Fix, format string, args ...any) {
	n.Found = append(n.Found, diag.Note{Cause: cause, Message: fmt.Sprintf(format, args...), Fix: fix})
}

// Unsupported notes a proxy, or a setting, that no reader understands.
func (n *Notes) Unsupported(at diag.Field, format string, args ...any) {
	n.Add(diag.Unsupported, diag.Manual(at, "check its timeouts and retries by hand, then waive NotObserved for this service"), format, args...)
}

// Assume notes what is taken for granted.
func (n *Notes) Assume(format string, args ...any) {
	n.Assumed = append(n.Assumed, fmt.Sprintf(format, args...))
}

// Shadowed notes an object that does nothing because a proxy takes only the oldest for a target.
func (n *Notes) Shadowed(loser, winner *objects.Meta, target string) {
	if AgeUnknown(loser, winner) {
		n.Assume("%s is assumed to be older than %s, since files have no age", winner.Ref, loser.Ref)
	}
	fix := diag.Manual(loser.Field("spec"), "merge %s into %s", loser.Ref, winner.Ref)
	n.Add(diag.Ignored, fix, "%s does nothing for %s, since only the oldest applies, which is %s", loser.Ref, target, winner.Ref)
}

// AgeUnknown reports whether either of two objects may be the older, as in files.
func AgeUnknown(a, b *objects.Meta) bool { return a.Created == 0 || b.Created == 0 }

// NoteNoMatchingRule notes routes that lead to the callee but take no request like the declared one.
func (c *Context) NoteNoMatchingRule(route objects.Ref) {
	request := strings.TrimSpace(c.Request.Method + " " + string(c.Request.Host) + c.Request.Path)
	fix := diag.Manual(route.Field("spec"), "correct the method, path or host in the entry's request, or add a rule for it")
	c.Notes.Add(diag.NoMatch, fix, "%s routes to %s, but none of its rules matches the request %s", route, c.Callee(), request)
}

// NoteUnknownFields notes the misspelt settings in a block that applies to the call.
// For the spec it leaves out those in rules, which may not apply.
func (c *Context) NoteUnknownFields(paths objects.UnknownFields, block diag.Field) {
	for _, path := range paths {
		name, inside := strings.CutPrefix(path, block.Block.String()+".")
		if !inside || block.Block == "spec" && strings.Contains(name, "[") {
			continue
		}
		at := block.At(diag.Path(name))
		fix := diag.Manual(at, "rename or move it: %s", c.types.Get(block.Object.Kind).LayoutHint)
		c.Notes.Add(diag.Ignored, fix, "%s does nothing, since it is misspelt or at the wrong level", at)
	}
}
