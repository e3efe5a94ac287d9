package objects

// File is where an object stands in the input. It keeps a hash of each field's
// path with its line, which takes a small part of the memory of the parsed tree.
type File struct {
	Path string
	// Start is the object's first line.
	Start int
	// Digest is equal for objects with the same content.
	Digest uint64
	Fields []FieldLine
	// NamespaceDefaulted is true if the object names no namespace, and was given one.
	NamespaceDefaulted bool
	// HasVariant is true if the input also defines the object in another way.
	HasVariant bool
}

// UnknownFields lists the paths of timeout and retry settings that are misspelt or at the
// wrong level. The objects of a Type with a Layout embed it. Only files have any: the API server drops them.
type UnknownFields []string

// SetUnknownFields is for the loader.
func (u *UnknownFields) SetUnknownFields(paths []string) { *u = paths }

// FieldLine is the line of one field.
type FieldLine struct {
	Path PathHash
	Line uint32
}

// PathHash is the FNV-1a hash of a field's path, such as spec.http[0].timeout.
type PathHash uint32

// RootPath is the hash of the empty path.
const RootPath PathHash = 2166136261

// Append returns the hash of the path with text added.
func (h PathHash) Append(text string) PathHash {
	for i := range len(text) {
		h = (h ^ PathHash(text[i])) * 16777619
	}
	return h
}

// Line returns the line of a field, or of its nearest parent if it is absent.
func (f *File) Line(path string) int {
	for end := len(path); end > 0; end-- {
		if end < len(path) && path[end] != '.' && path[end] != '[' {
			continue
		}
		hash := RootPath.Append(path[:end])
		for _, field := range f.Fields {
			if field.Path == hash {
				return int(field.Line)
			}
		}
	}
	return f.Start
}
