package reader

import (
	"fmt"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// Note is something about a call that a finding will report.
type Note struct {
	// Message is one sentence without a final stop.
	Message string
	Fix     chain.Advice
}

// Notes takes what a reader has to say besides its layers. A note may be added more than once.
type Notes struct {
	// IgnoredSettings lists route settings that do nothing.
	IgnoredSettings []Note
	// NotObserved lists what is on the call, or may be, and cannot be read.
	NotObserved []Note
	// Assumed lists what was taken for granted, such as a version, each as a sentence without a final stop.
	Assumed []string
}

// Ignored notes a setting that does nothing.
func (n *Notes) Ignored(fix chain.Advice, format string, args ...any) {
	n.IgnoredSettings = append(n.IgnoredSettings, Note{Message: fmt.Sprintf(format, args...), Fix: fix})
}

// Unobserved notes something that cannot be read.
func (n *Notes) Unobserved(fix chain.Advice, format string, args ...any) {
	n.NotObserved = append(n.NotObserved, Note{Message: fmt.Sprintf(format, args...), Fix: fix})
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
	fix := Manual(loser.Field("spec"), "merge %s into %s", loser.Ref, winner.Ref)
	n.Ignored(fix, "%s does nothing for %s, since only the oldest applies, which is %s", loser.Ref, target, winner.Ref)
}

// AgeUnknown reports whether either of two objects may be the older, as in files.
func AgeUnknown(a, b *objects.Meta) bool { return a.Created == 0 || b.Created == 0 }

// NoteNoMatchingRule notes routes that lead to the callee but take no request like the declared one.
func (c *Context) NoteNoMatchingRule(route objects.Ref) {
	request := strings.TrimSpace(c.Request.Method + " " + string(c.Request.Host) + c.Request.Path)
	fix := Manual(route.Field("spec"), "correct the method, path or host in the entry's request, or add a rule for it")
	c.Notes.Unobserved(fix, "%s routes to %s, but none of its rules matches the request %s", route, c.Callee(), request)
}

// NoteUnknownFields notes the misspelt settings in a block that applies to the call.
// For the spec it leaves out those in rules, which may not apply.
func (c *Context) NoteUnknownFields(paths objects.UnknownFields, block Field) {
	for _, path := range paths {
		name, inside := strings.CutPrefix(path, block.Parent+".")
		if !inside || block.Parent == "spec" && strings.Contains(name, "[") {
			continue
		}
		fix := Manual(block.At(name).Place(), "rename or move it: %s", c.types.Get(block.Object.Kind).LayoutHint)
		c.Notes.Ignored(fix, "%s does nothing, since it is misspelt or at the wrong level", block.At(name))
	}
}
