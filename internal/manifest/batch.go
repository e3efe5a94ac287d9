package manifest

import (
	"bytes"
	"io"
	"iter"
	"strings"

	"go.yaml.in/yaml/v3"
)

// batchSize is how much text a worker takes at once.
const batchSize = 16 << 10

// batches yields the sources' documents in runs of about batchSize.
func batches(sources []Source) iter.Seq[[]*parsed] {
	return func(yield func([]*parsed) bool) {
		var batch []*parsed
		size := 0
		for _, source := range sources {
			for document := range source {
				batch = append(batch, &parsed{Document: document})
				size += len(document.Text)
				if size < batchSize {
					continue
				}
				if !yield(batch) {
					return
				}
				batch, size = nil, 0
			}
		}
		yield(batch)
	}
}

// parseBatch reads a run of documents with one decoder where it can, since
// setting one up costs a fifth of what a typical manifest does.
func (p *parser) parseBatch(batch []*parsed) {
	var joined []*parsed
	var texts []io.Reader
	for _, d := range batch {
		switch {
		case d.Err != nil:
			d.unreadable()
		case len(d.Text) == 0 || isIrrelevant(p.types, d):
		case isSelfContained(d):
			if !startsWith(d.Text, "---") {
				texts = append(texts, strings.NewReader("---\n"))
			}
			joined = append(joined, d)
			texts = append(texts, bytes.NewReader(d.Text))
			if d.isJSON {
				texts = append(texts, strings.NewReader("\n"))
			}
		default:
			p.parse(d)
		}
	}
	decoder := yaml.NewDecoder(io.MultiReader(texts...))
	lines := 0
	for i, d := range joined {
		var root yaml.Node
		if decoder.Decode(&root) != nil { // Each gets its own error, or none.
			for _, d := range joined[i:] {
				p.parse(d)
			}
			break
		}
		if !startsWith(d.Text, "---") {
			lines++
		}
		moveUp(&root, lines)
		p.read(d, root.Content[0])
		lines += bytes.Count(d.Text, []byte("\n"))
		if d.isJSON {
			lines++
		}
	}
}

// isSelfContained reports whether a document reads the same between others: it
// has no alias, directive or second marker, and its lines end as we count them.
func isSelfContained(d *parsed) bool {
	text := d.Text
	if len(text) > batchSize || text[0] == '%' || !d.isJSON && text[len(text)-1] != '\n' || d.hasJSONEscapes() {
		return false
	}
	for _, odd := range []string{"*", "\n%", "\n---", "...", "\r", "\ufeff", "\u0085", "\u2028", "\u2029"} {
		if bytes.Contains(text, []byte(odd)) {
			return false
		}
	}
	return true
}

func moveUp(node *yaml.Node, lines int) {
	node.Line -= lines
	for _, inner := range node.Content {
		moveUp(inner, lines)
	}
}
