package textfmt

import (
	"strings"
	"unicode/utf8"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
)

const (
	// lineWidth leaves room for the indentation of kubectl describe in 120 columns.
	lineWidth = 110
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

// Wrap breaks a text into lines, the first after one prefix and the rest after another.
func Wrap(text, first, rest string) []string {
	const leastWidth = 60
	return wrapAt(max(lineWidth-utf8.RuneCountInString(first), leastWidth), text, first, rest)
}

func wrapAt(width int, text, first, rest string) (lines []string) {
	prefix := first
	for text = OneLine(text); len(text) > width; prefix = rest {
		end := breakBefore(text, width)
		if end < 0 {
			break
		}
		lines = append(lines, prefix+text[:end])
		text = text[end+1:]
	}
	return append(lines, prefix+text)
}

// breakBefore returns the space to break at, or -1. It keeps sums such as
// 3 x 3 = 9 whole, and starts no line with ::, which CI runners take for a command.
func breakBefore(text string, width int) int {
	end := -1
	for i := 1; i < len(text)-1 && (i <= width || end < 0); i++ {
		if text[i] != ' ' || text[i+1] == ':' || text[i+1] >= utf8.RuneSelf || text[i+1] == ' ' {
			continue
		}
		before, after := text[:i], text[i+1:]
		if !strings.HasSuffix(before, " x") && !strings.HasSuffix(before, " =") && !strings.HasPrefix(after, "x ") && !strings.HasPrefix(after, "= ") {
			end = i
		}
	}
	return end
}
