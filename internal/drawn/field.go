package drawn

import (
	"encoding/base64"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// field is a string of a render that comes out differently each time.
type field struct {
	key  object.Key
	path string
	// text is decoded, for a Secret's data.
	text variants
	set  func(string)
	// inSecret is true for a Secret's key, and live is then its value in the cluster, or "".
	inSecret bool
	live     string
}

func (f *field) String() string { return f.key.String() + ": " + f.path }

// randomFields compares one object's bodies. Setting a field changes the first of them.
func randomFields(bodies []any, live map[string]any) []*field {
	var found []*field
	body := bodies[0].(map[string]any)
	key := object.KeyOf(body)
	walk("", bodies, nil, func(path string, text variants, set func(string)) {
		found = append(found, &field{key: key, path: path, text: text, set: set})
	})
	if !key.Is(object.Secret) {
		return found
	}
	for _, section := range []string{"data", "stringData"} {
		for name := range object.Field[map[string]any](body, section) {
			if i := slices.IndexFunc(found, func(f *field) bool { return f.path == fields.Child(section, name) }); i >= 0 {
				found[i].readAsSecret(section == "data", object.Field[string](live, "data", name))
			}
		}
	}
	return found
}

func (f *field) readAsSecret(encoded bool, live string) {
	f.inSecret, f.live = true, decode(live)
	if set := f.set; encoded {
		f.text = f.text.each(func(_ int, text string) string { return decode(text) })
		f.set = func(text string) { set(base64.StdEncoding.EncodeToString([]byte(text))) }
	}
}

// decode leaves alone what is not base64, for the server to refuse.
func decode(text string) string {
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		return string(decoded)
	}
	return text
}

// walk visits each string that all the values have, and that is not the same in all.
func walk(path string, values []any, set func(string), visit func(path string, text variants, set func(string))) {
	children := func(child func(parent any) any) (found []any) {
		for _, value := range values {
			found = append(found, child(value))
		}
		return found
	}
	switch first := values[0].(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(first)) {
			walk(fields.Child(path, name), children(func(parent any) any {
				entries, _ := parent.(map[string]any)
				return entries[name]
			}), func(text string) { first[name] = text }, visit)
		}
	case []any:
		paths, _ := fields.Entries(path, first)
		for n := range first {
			walk(paths[n], children(func(parent any) any {
				if items, _ := parent.([]any); n < len(items) {
					return items[n]
				}
				return nil
			}), func(text string) { first[n] = text }, visit)
		}
	case string:
		var text variants
		for _, value := range values {
			if one, isText := value.(string); isText {
				text = append(text, one)
			}
		}
		if len(text) == len(values) && text.differ() {
			visit(path, text, set)
		}
	}
}
