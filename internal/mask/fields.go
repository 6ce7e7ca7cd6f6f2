package mask

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/object"
)

// Fields hides the secret fields of one object, in what is wanted and in what is live.
type Fields struct {
	isSecret bool
	// now and ever are paths: those that are secret in the body, and those with what was secret earlier.
	now, ever []string
	// public has the body's other values, by path.
	public map[string]any
}

// FieldsOf takes an object's body, the paths that are secret in it, and those that were when it was last applied.
func FieldsOf(body map[string]any, now, earlier []string) Fields {
	f := Fields{isSecret: object.KeyOf(body).Is(object.Secret), now: now, ever: slices.Concat(now, earlier)}
	if len(f.ever) > 0 {
		f.public = map[string]any{}
		for path, leaf := range fields.Leaves(body) {
			if !covers(now, path) {
				f.public[path] = leaf
			}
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

// Wanted returns a copy of the value that is to be at path, with Hidden for each secret.
func (f Fields) Wanted(path string, value any) any { return f.hide(path, value, f.now) }

// Live is Wanted for a value from the cluster.
func (f Fields) Live(path string, value any) any { return f.hide(path, value, f.ever) }

func (f Fields) hide(path string, value any, secret []string) any {
	if value == nil {
		return nil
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
func (m *Masker) AddBody(body map[string]any, secret []string) {
	isSecret := object.KeyOf(body).Is(object.Secret)
	var public []string
	var walk func(path string, value any, hidden bool)
	walk = func(path string, value any, hidden bool) {
		hidden = hidden || slices.Contains(secret, path)
		add := func(text string) {
			if hidden {
				m.AddLikely(text)
			} else {
				public = append(public, text)
			}
		}
		inner, isParent := children(path, value)
		if !isParent && (!isSecret || !isSecretValue(path)) {
			add(fmt.Sprint(value))
		}
		for at, c := range inner {
			add(c.key)
			walk(at, c.value, hidden)
		}
	}
	walk("", body, false)
	m.AddPublic(public...)
}
