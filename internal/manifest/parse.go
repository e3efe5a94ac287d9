package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

var digestSeed = maphash.MakeSeed()

// parser turns documents into objects. It keeps its buffers between them.
type parser struct {
	types     objects.TypeList
	namespace string
	encoder   encoder

	document *document
	// templateLine is the document's first line with a template's action, or 0.
	templateLine int
	// lines holds the document's lines once a fault has needed them.
	lines [][]byte
}

// parse reads one document with a decoder of its own.
func (p *parser) parse(d *document) {
	if len(d.text) > maxDocumentSize {
		d.fail(1, fmt.Sprintf("the document is larger than the limit of %d MiB: split it with ---", maxDocumentSize>>20))
		return
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(d.yaml())); ; {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			d.unparsable(p.types, err)
			return
		}
		p.read(d, root.Content[0])
	}
}

// read takes the objects from a document's tree.
func (p *parser) read(d *document, root *yaml.Node) {
	if fault := checkLimits(root); fault != nil {
		d.fail(fault.line, fault.cause)
		return
	}
	p.document, p.templateLine, p.lines = d, templateLine(d.text), nil
	p.object(root)
}

// fail notes a fault at a line of the document.
func (d *document) fail(line int, cause string) {
	d.faults = append(d.faults, d.errorAt(line, cause))
}

func (d *document) errorAt(line int, cause string) *Error {
	return &Error{Path: d.file.path, Line: d.offset + line, Cause: cause}
}

// object reads a node that may be an object, or a list of them.
func (p *parser) object(node *yaml.Node) {
	if node = resolve(node); node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			p.object(item)
		}
		return
	}
	kind := text(child(node, "kind"))
	group, _, grouped := strings.Cut(text(child(node, "apiVersion")), "/")
	if !grouped {
		group = ""
	}
	if items := child(node, "items"); items != nil && strings.HasSuffix(kind, "List") {
		p.object(items)
	} else if isBudget(node) {
		p.budget(node)
	} else if objectType := p.types.Named(group, kind); objectType != nil {
		p.other(objectType, node)
	}
}

// isBudget also holds for a budget with a misspelt kind or group, or one that a
// missing --- has joined to another object: passing over it would be a false green.
func isBudget(node *yaml.Node) bool {
	for key, value := range fields(node) {
		if key.Value == "kind" && strings.EqualFold(text(value), v1alpha1.Kind) ||
			key.Value == "apiVersion" && strings.HasPrefix(text(value), v1alpha1.GroupVersion.Group+"/") {
			return true
		}
	}
	return false
}

func (p *parser) file(node *yaml.Node) *objects.File {
	return &objects.File{
		Path:   p.document.file.path,
		Start:  p.document.offset + node.Line,
		Digest: maphash.Bytes(digestSeed, p.encoder.json),
		Fields: slices.Clone(p.encoder.lines),
	}
}

func (p *parser) other(objectType *objects.Type, node *yaml.Node) {
	p.encoder.encode(node, objectType.Shape, p.document.offset)
	defaulted := text(child(child(node, "metadata"), "namespace")) == ""
	if defaulted {
		p.encoder.addNamespace(p.namespace)
	}
	object := objectType.Read(p.encoder.json)
	meta := object.Metadata()
	meta.File = p.file(node)
	meta.File.NamespaceDefaulted = defaulted
	if holder, ok := object.(interface{ SetUnknownFields([]string) }); ok && meta.Problem == "" {
		holder.SetUnknownFields(unknownFields("spec", child(node, "spec"), objectType.Layout, false))
	}
	if repeated := p.encoder.repeated; len(repeated) > 0 {
		meta.Problem = fmt.Sprintf("at line %d, %s", p.document.offset+repeated[0].line, repeated[0].cause)
	}
	if p.templateLine > 0 && (meta.Problem != "" || meta.Name == "" || strings.Contains(meta.Name+meta.Namespace, "{{")) {
		p.document.skip(objectType.Name, p.document.errorAt(p.templateLine, templateCause))
		return
	}
	if meta.Namespace = cmp.Or(meta.Namespace, p.namespace); objectType.ClusterScoped {
		meta.Namespace = ""
	}
	if meta.Name != "" {
		p.document.objects = append(p.document.objects, object)
	}
}
