package secrets

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// Reread is a key of an unencrypted dotenv file that releases up to 0f04c5e read differently:
// they took its quotes, comment and padding as part of the value.
type Reread struct{ name, path, before, now string }

// Reread lists those among the values that a resource has taken from the source.
func (s *Source) Reread(r *schema.Resource) (keys []Reread) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.reread) == 0 {
		return nil
	}
	for _, part := range Parts(r) {
		if key, found := s.reread[part.Text]; found && part.Kind == schema.PartSecret {
			keys = append(keys, key)
		}
	}
	return keys
}

// Check fails if the live object holds the value as it used to be read, and the desired one would replace that.
func (k Reread) Check(live, desired map[string]any) error {
	wanted := texts(desired)
	for path, have := range texts(live) {
		want, isSent := wanted[path]
		if !isSent || want == have {
			continue
		}
		for _, encode := range encodings {
			before, now := encode(k.before), encode(k.now)
			// The first test allows for other changes to the field. The second is for a template that adds quotes of its own.
			if strings.Count(have, before) > strings.Count(want, before) || strings.ReplaceAll(want, now, before) == have {
				return fmt.Errorf("the deployed value of %s includes the quotes, comment or padding on its line in %s, which are now read as in a shell: "+
					"to keep the value, put all of it in single quotes; to change it, write the line another way, such as with none of those", k.name, k.path)
			}
		}
	}
	return nil
}

// encodings are the ways in which templates commonly write a value into a larger text.
var encodings = []func(string) string{
	func(text string) string { return text },
	func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) },
	func(text string) string {
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(text) // a string always encodes
		return strings.TrimSuffix(quoted.String()[1:], "\"\n")
	},
}

// texts has a body's strings by path. A Secret's values are decoded, and under data.
func texts(body map[string]any) map[string]string {
	found := map[string]string{}
	for path, leaf := range fields.Leaves(body) {
		if text, isText := leaf.(string); isText {
			found[path] = text
		}
	}
	for key, value := range object.SecretValues(body) {
		found[fields.Child("data", key)] = value
	}
	return found
}
