package mask

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Origin compares a render with the same render with placeholders for the secrets.
// Whatever differs depends on a secret, or on chance.
type Origin struct {
	// Public has the words of what both were made from.
	Public *Words
}

// Fields lists the paths in body that depend on a secret. A map or a list is listed whole if its keys
// or names may. withPlaceholders is nil if there is none. A Secret's values are left out: they are always secret.
func (o Origin) Fields(body, withPlaceholders map[string]any) []string {
	var paths []string
	for name, value := range body {
		paths = append(paths, o.differing(fields.Child("", name), value, withPlaceholders[name])...)
	}
	isSecret := object.KeyOf(body).Is(object.Secret)
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return slices.Contains(identity, path) || isSecret && isSecretValue(path)
	})
	slices.Sort(paths)
	return paths
}

// identity has the fields that name an object, and so cannot be hidden.
var identity = []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"}

func isSecretValue(path string) bool {
	return path != "data" && fields.Under(path, "data") || path != "stringData" && fields.Under(path, "stringData")
}

func (o Origin) differing(path string, value, withPlaceholders any) (paths []string) {
	if reflect.DeepEqual(value, withPlaceholders) {
		return nil
	}
	own, isParent := children(path, value)
	others, _ := children(path, withPlaceholders)
	if !isParent {
		return []string{path}
	}
	// Where a key has given way to another, even a common word is a secret's text.
	swapped := slices.ContainsFunc(slices.Collect(maps.Keys(others)), func(at string) bool { return own[at].key == "" && others[at].key != "" })
	for at, c := range own {
		if _, shared := others[at]; !shared && c.key != "" && path != "metadata" && (swapped || !o.Public.Has(c.key)) {
			return []string{path}
		}
		paths = append(paths, o.differing(at, c.value, others[at].value)...)
	}
	return paths
}

// child is a map's field or a list's entry. Its key is empty if only its position names it.
type child struct {
	key   string
	value any
}

func children(path string, value any) (byPath map[string]child, isParent bool) {
	byPath = map[string]child{}
	switch v := value.(type) {
	case map[string]any:
		for name, inner := range v {
			byPath[fields.Child(path, name)] = child{name, inner}
		}
	case []any:
		paths, named := fields.Entries(path, v)
		for n, item := range v {
			c := child{value: item}
			if named {
				c.key = object.Field[string](item.(map[string]any), "name")
			}
			byPath[paths[n]] = c
		}
	default:
		return nil, false
	}
	return byPath, true
}

// Text hides the words of a text, such as a chart's notes, in which it differs from its placeholder render.
func (Origin) Text(text, withPlaceholders string) string {
	lines, otherLines := strings.Split(text, "\n"), strings.Split(withPlaceholders, "\n")
	inText, inOther := sets.New(lines...), sets.New(otherLines...)
	unmatched := slices.DeleteFunc(otherLines, inText.Has)
	for n, line := range lines {
		if inOther.Has(line) {
			continue
		}
		other := ""
		if len(unmatched) > 0 {
			other, unmatched = unmatched[0], unmatched[1:]
		}
		lines[n] = hideMiddle(line, other)
	}
	return strings.Join(lines, "\n")
}

// hideMiddle shows the words that both texts start and end with.
func hideMiddle(text, withPlaceholders string) string {
	words, others := strings.Split(text, " "), strings.Split(withPlaceholders, " ")
	start, end, most := 0, 0, min(len(words), len(others))
	for start < most && words[start] == others[start] {
		start++
	}
	for start+end < most && words[len(words)-1-end] == others[len(others)-1-end] {
		end++
	}
	if start+end == len(words) {
		return text
	}
	return strings.Join(slices.Concat(words[:start], []string{Hidden}, words[len(words)-end:]), " ")
}
