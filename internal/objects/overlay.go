package objects

// Overlay returns a look-up that has other versions of some objects. An object
// that is new in it is found by name only.
func Overlay(base Lookup, versions ...Object) Lookup {
	replaced := make(map[Ref]Object, len(versions))
	for _, object := range versions {
		replaced[object.Metadata().Ref] = object
	}
	return overlay{Lookup: base, replaced: replaced}
}

type overlay struct {
	Lookup
	replaced map[Ref]Object
}

func (o overlay) Get(ref Ref) Object {
	if object, isReplaced := o.replaced[ref]; isReplaced {
		return object
	}
	return o.Lookup.Get(ref)
}

func (o overlay) Find(kind Kind, key string) []Object {
	found := o.Lookup.Find(kind, key)
	for i, object := range found {
		if version, isReplaced := o.replaced[object.Metadata().Ref]; isReplaced {
			found[i] = version
		}
	}
	return found
}
