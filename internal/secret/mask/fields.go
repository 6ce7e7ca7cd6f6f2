package mask

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Fields hides the secret fields of one object, in what is wanted and in what is live.
type Fields struct {
	isSecret bool
	// now and ever are paths: those that are secret in the body, and those with what was secret earlier.
	now, ever []string
	// public has the body's other values, by path.
	public map[string]any
	// values are those of the secret fields. The server copies some, as it does a port to its targetPort.
	values map[any]bool
}

// FieldsOf takes an object's body and its live one, the paths that are secret now, and those that were when it was last applied.
func FieldsOf(body, live map[string]any, now, earlier []string) Fields {
	f := Fields{isSecret: object.KeyOf(body).Is(object.Secret), now: now, ever: slices.Concat(now, earlier)}
	if len(f.ever) == 0 {
		return f
	}
	f.public, f.values = map[string]any{}, map[any]bool{}
	for path, leaf := range fields.Leaves(body) {
		if covers(now, path) {
			f.values[leaf] = true
		} else {
			f.public[path] = leaf
		}
	}
	for path, leaf := range fields.Leaves(live) {
		if covers(f.ever, path) {
			f.values[leaf] = true
		}
	}
	return f
}

func covers(secret []string, path string) bool {
	return slices.ContainsFunc(secret, func(parent string) bool { return fields.Under(path, parent) })
}

// Path cuts a path short where it enters a map or a list whose keys are secret.
func (f Fields) Path(path string) string {
	for _, secret := range f.ever {
		if rest, matches := matchMoved(path, secret); matches {
			path = path[:len(path)-len(rest)]
		}
	}
	return path
}

// Wanted returns the value that is to be at path, with Hidden for each secret. It does not change the one given.
func (f Fields) Wanted(path string, value any) any { return f.hide(path, value, f.now) }

// Live is Wanted for a value from the cluster.
func (f Fields) Live(path string, value any) any { return f.hide(path, value, f.ever) }

func (f Fields) hide(path string, value any, secret []string) any {
	if hasSecrets := f.isSecret || len(f.ever) > 0; value == nil || !hasSecrets {
		return value
	}
	if f.isSecret && isSecretValue(path) || covers(secret, path) || f.mayHaveMoved(path, value) {
		return Hidden
	}
	switch v := value.(type) {
	case map[string]any:
		shown := make(map[string]any, len(v))
		for name, inner := range v {
			shown[name] = f.hide(fields.Child(path, name), inner, secret)
		}
		return shown
	case []any:
		paths, _ := fields.Entries(path, v)
		shown := make([]any, len(v))
		for n, item := range v {
			shown[n] = f.hide(paths[n], item, secret)
		}
		return shown
	}
	if _, isOwn := f.public[path]; !isOwn && f.values[value] {
		return Hidden
	}
	return value
}

// mayHaveMoved reports whether a value may be a secret from elsewhere in its list, since someone may have inserted an item.
func (f Fields) mayHaveMoved(path string, value any) bool {
	if !slices.ContainsFunc(f.ever, func(secret string) bool { _, matches := matchMoved(path, secret); return matches }) {
		return false
	}
	for at, leaf := range fields.Leaves(map[string]any{"v": value}) {
		if !f.isPublic(path+at[len("v"):], leaf) {
			return true
		}
	}
	return false
}

func (f Fields) isPublic(path string, leaf any) bool {
	for at, public := range f.public {
		if public == leaf {
			if rest, matches := matchMoved(path, at); matches && rest == "" {
				return true
			}
		}
	}
	return false
}

// Holds reports whether the field at path is one of the secret fields, or has one in it, wherever in its lists that is now.
func Holds(secret []string, path string) bool {
	return slices.ContainsFunc(secret, func(other string) bool {
		_, inside := matchMoved(path, other)
		_, around := matchMoved(other, path)
		return inside || around
	})
}

var step = regexp.MustCompile(`\A(\["(\\.|[^"\\])*"\]|\[[^\]]*\]|\.?[^.\[]*)`)

// matchMoved reports whether path is parent or lies within it, if a position in a list stands for any entry.
func matchMoved(path, parent string) (rest string, matches bool) {
	for parent != "" {
		own, other := step.FindString(path), step.FindString(parent)
		if own == "" || other == "" || own != other && (own[0] != '[' || other[0] != '[' || !isPosition(own) && !isPosition(other)) {
			return "", false
		}
		path, parent = path[len(own):], parent[len(other):]
	}
	return path, true
}

func isPosition(step string) bool {
	_, err := strconv.Atoi(step[1 : len(step)-1])
	return err == nil
}

// AddBody learns what to search for from a body whose secret paths are known: the server may quote any field.
// The body must not change afterwards.
func (m *Masker) AddBody(body map[string]any, secret []string) {
	if len(secret) > 0 {
		for _, text := range textsOf(body, secret, true) {
			m.AddLikely(text)
		}
	}
	m.addPublic(math.MaxInt, func() string { return strings.Join(textsOf(body, secret, false), "\x00") })
}

// textsOf lists a body's keys and values: those that are hidden, or the others. A Secret's values are in neither.
func textsOf(body map[string]any, secret []string, hidden bool) (texts []string) {
	isSecret := object.KeyOf(body).Is(object.Secret)
	var walk func(path string, value any, within bool)
	walk = func(path string, value any, within bool) {
		within = within || slices.Contains(secret, path)
		inner, isParent := children(path, value)
		if _, isBool := value.(bool); within == hidden && !isParent && !isBool && (!isSecret || !isSecretValue(path)) {
			texts = append(texts, fmt.Sprint(value))
		}
		for at, c := range inner {
			if within == hidden {
				texts = append(texts, c.key)
			}
			walk(at, c.value, within)
		}
	}
	walk("", body, false)
	return texts
}
