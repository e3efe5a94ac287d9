package report

import (
	"strings"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
)

const (
	// statusWidth leaves room for the key that kubectl describe prints before a text, in 120 columns.
	statusWidth = 88
	// statusIndent stands before further lines, which kubectl describe does not indent.
	statusIndent = "      "
)

// StatusText bounds a text for a field of the status, and breaks it into lines that fit a terminal.
func StatusText(text string) string {
	return Truncate(strings.Join(wrapAt(statusWidth, text, "", statusIndent), "\n"), v1alpha1.MaxTextLength)
}

// Unwrapped returns a StatusText on one line.
func Unwrapped(text string) string { return strings.ReplaceAll(text, "\n"+statusIndent, " ") }
