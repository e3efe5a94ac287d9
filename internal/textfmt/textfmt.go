// Package textfmt makes text safe to print, and fits it to a terminal or a field of the status.
package textfmt

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// OneLine keeps a user's text from starting a line or an escape sequence of its
// own, or from being taken for a command by a CI runner, which finds ##[ anywhere.
func OneLine(text string) string {
	return strings.ReplaceAll(strings.Map(func(r rune) rune {
		if IsControl(r) {
			return ' '
		}
		return r
	}, text), "##[", "## [")
}

// IsControl reports whether a terminal would act on a character, or change the direction of text.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// Truncate shortens a text to a number of bytes, and shows that it did.
func Truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len("...")
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "..."
}

// Plural returns a count with its noun: "1 error", "2 errors".
func Plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
