package html

import (
	"bufio"
	"fmt"
	"html"
	"strconv"
	"strings"

	"timeoutbudget.dev/timeoutbudget/internal/textfmt"
)

// markup is HTML that stands in the source. A string variable does not convert to it by itself.
type markup string

// writer writes HTML in which every value is escaped. It stands in for
// html/template, which calls methods by name: the linker then keeps every exported
// method of the Kubernetes libraries, and the program grows by more than a quarter.
type writer struct{ out *bufio.Writer }

// write puts a value in the place of each {} of a pattern. Those may stand in text
// and in quoted attributes; in a style or a link, only numbers and constants may.
func (w writer) write(pattern markup, values ...any) {
	rest := string(pattern)
	for _, value := range values {
		before, after, _ := strings.Cut(rest, "{}")
		fmt.Fprint(w.out, before, escaped(value))
		rest = after
	}
	fmt.Fprintln(w.out, rest)
}

func escaped(value any) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', 2, 64)
	}
	return html.EscapeString(textfmt.OneLine(fmt.Sprint(value)))
}

// table starts a table and its body.
func (w writer) table(class string, headings ...string) {
	w.write(`<div class="scroll"><table class="{}"><thead><tr>`, class)
	for _, heading := range headings {
		w.write(`<th scope="col">{}</th>`, heading)
	}
	w.write(`</tr></thead><tbody>`)
}

func (w writer) endTable() { w.write(`</tbody></table></div>`) }
