package funcs

import (
	"fmt"
	"regexp"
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
	s.items = append(s.items, nil)
	return func(key, element any) string {
		s.items[depth] = namesOf(key, element)
		return ""
	}
}

func (s *Set) endLoop() string {
	s.items = s.items[:len(s.items)-1]
	return ""
}

// item spells out the items that the loops are at, and lists the names of the innermost that has any.
func (s *Set) item() (path string, names []string) {
	for _, own := range s.items {
		if len(own) > 0 {
			names = own
		}
	}
	return strings.Join(slices.Concat(s.items...), " "), names
}

var namingKey = regexp.MustCompile(`(?i)(name|user|login|mail|id|client|tenant)$`)

// namesOf is a map's key, a list's word, or the words that name a list's entry. It is empty if only the position tells items apart.
func namesOf(key, element any) []string {
	isWord := func(value any) bool {
		text, _ := value.(string)
		return text != "" && !strings.ContainsFunc(text, unicode.IsSpace)
	}
	for _, value := range []any{key, element} {
		if isWord(value) {
			return []string{fmt.Sprint(value)}
		}
	}
	entry, _ := element.(map[string]any)
	keys := slices.DeleteFunc(sortedKeys(entry), func(key string) bool { return !isWord(entry[key]) })
	if slices.ContainsFunc(keys, namingKey.MatchString) {
		keys = slices.DeleteFunc(keys, func(key string) bool { return !namingKey.MatchString(key) })
	}
	for n, key := range keys {
		keys[n] = fmt.Sprint(entry[key])
	}
	return keys
}
