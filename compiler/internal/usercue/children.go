package usercue

import "cuelang.org/go/cue"

// Field is a struct's regular field of that name.
func Field(v cue.Value, name string) cue.Value { return v.LookupPath(cue.MakePath(cue.Str(name))) }

// Items goes over a list, even one with an error inside. It is nil for any other value.
func Items(v cue.Value) *cue.Iterator {
	if !mayBe(v, cue.ListKind) {
		return nil
	}
	items, err := v.List()
	if err != nil {
		return nil
	}
	return &items
}

// Fields is Items for a struct. It includes the optional and the required fields.
func Fields(v cue.Value) *cue.Iterator {
	if !mayBe(v, cue.StructKind) {
		return nil
	}
	fields, err := v.Fields(cue.Optional(true))
	if err != nil {
		return nil
	}
	return fields
}

// mayBe saves asking a value of another kind, for which CUE words an error at some cost.
func mayBe(v cue.Value, kind cue.Kind) bool {
	known := v.Kind()
	return known == kind || known == cue.BottomKind
}
