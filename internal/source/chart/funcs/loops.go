package funcs

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// followLoops has each range say which item it is at, so that a password which is generated for each user stays with its user.
// The calls print nothing, and go inside the action's delimiters, so its trim markers keep their effect.
func (r *rewriter) followLoops(a action, texts []string) {
	const loop = "$alchemyLoop"
	switch {
	case a.is(0, "range"):
		key := "nil"
		if a.is(2, ",") {
			key = a[1].text
		}
		texts[0] = loop + " := " + callOf("range") + "}}{{" + texts[0]
		texts[len(a)-1] += "}}{{call " + loop + " " + key + " ."
		fallthrough
	case a.is(0, "if", "with", "define", "block"):
		r.blocks = append(r.blocks, a[0].text)
	case a.is(0, "end") && len(r.blocks) > 0:
		last := len(r.blocks) - 1
		if r.blocks[last] == "range" {
			texts[0] += "}}{{" + callOf("end")
		}
		r.blocks = r.blocks[:last]
	}
}

// startLoop returns the function that each turn of the loop calls.
func (s *Set) startLoop() func(key, element any) string {
	depth := len(s.items)
	s.items = append(s.items, "")
	return func(key, element any) string {
		s.items[depth] = nameOf(key, element)
		return ""
	}
}

func (s *Set) endLoop() string {
	s.items = s.items[:len(s.items)-1]
	return ""
}

// item has the names of the items that the loops are at, outermost first.
func (s *Set) item() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(s.items), func(name string) bool { return name == "" }), " ")
}

// nameOf is a map's key, a list's word, or the name in a list's entry. It is empty if only the position tells items apart.
func nameOf(key, element any) string {
	if name, isText := key.(string); isText {
		return name
	}
	if entry, isMap := element.(map[string]any); isMap {
		element = cmp.Or(entry["name"], entry["username"], entry["user"])
	}
	if name, _ := element.(string); !strings.ContainsFunc(name, unicode.IsSpace) {
		return name
	}
	return ""
}
