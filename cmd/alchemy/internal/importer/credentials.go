package importer

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

var (
	credentialName = regexp.MustCompile(`(password|passwd|token|apikey|(^|-)(pass|pwd|passphrase|dsn|` +
		`(api|access|secret|private|routing|service|license|encryption|signing|master|app|auth|account|admin|integration)-key|` +
		`(client|app|api|shared|signing|jwt|cookie|session|webhook|oauth|hmac|auth|consumer)-secret|(webhook|slack-api)-url))$`)
	// secretReference is a name such as existingSecretKey, which says where a credential is.
	secretReference = regexp.MustCompile(`existing-.*key$`)
	// credentialText is an address with a password, a private key, or a setting with a literal value in a file or an argument.
	credentialText = regexp.MustCompile(`://[^\s/:@]*:[^\s/@${]+@|PRIVATE KEY-----|hooks\.slack\.com/services/|` +
		`(?i:password|passwd|[^t]token|^token|(api|secret|access)[_-]?key|client[_-]?secret)["']?[ \t]*[=:][ \t]*["']?[^\s"'${<]`)
)

// looksLikeCredential goes by a value's name and form. A chart may put such a value in a ConfigMap or a pod, or not use it yet.
func looksLikeCredential(path string, leaf any) bool {
	if !canBeSecret(leaf) {
		return false
	}
	// The name of an environment variable comes before its value.
	name := strings.TrimSuffix(words(path), "-value")
	return credentialName.MatchString(name) && !secretReference.MatchString(name) || credentialText.MatchString(fmt.Sprint(leaf))
}

func canBeSecret(leaf any) bool {
	text, _ := leaf.(string)
	_, isInteger := leaf.(int64)
	return text != "" || isInteger
}

// credentials returns, by path, the values that look like credentials, and those that end up in a Secret's data in any form.
func (r renderer) credentials(ctx context.Context, values map[string]any) map[string]string {
	found, leaves := map[string]string{}, fields.Leaves(values)
	var candidates []string
	for _, path := range slices.Sorted(maps.Keys(leaves)) {
		if looksLikeCredential(path, leaves[path]) {
			found[path] = fmt.Sprint(leaves[path])
		} else if canBeSecret(leaves[path]) {
			candidates = append(candidates, path)
		}
	}
	for _, path := range r.inSecrets(ctx, values, candidates) {
		if _, isText := leaves[path].(string); isText || r.takesText(ctx, values, path, fmt.Sprint(leaves[path])) {
			found[path] = fmt.Sprint(leaves[path])
		}
	}
	return found
}

// inSecrets finds the paths whose values reach a Secret's data, by changing them and rendering again.
// A value that also names or selects objects does not count.
func (r renderer) inSecrets(ctx context.Context, values map[string]any, paths []string) []string {
	// As at the install, since a chart that finds its Secret may ignore the value.
	r.env.Lookup, r.env.IsUpgrade = nil, false
	base, baseErr := r.render(ctx, values, false)
	leaves := fields.Leaves(values)
	var search func(paths []string) []string
	search = func(paths []string) []string {
		if len(paths) == 0 || ctx.Err() != nil {
			return nil
		}
		changed := map[string]any{}
		for _, path := range paths {
			if number, isNumber := leaves[path].(int64); isNumber {
				changed[path] = number + 1
			} else {
				changed[path] = altered(fmt.Sprint(leaves[path]))
			}
		}
		other, err := base, baseErr
		if err == nil {
			other, err = r.render(ctx, withLeaves(values, changed), false)
		}
		switch text := fmt.Sprint(leaves[paths[0]]); {
		case err == nil && slices.Equal(secretData(base), secretData(other)):
		case len(paths) > 1:
			return slices.Concat(search(paths[:len(paths)/2]), search(paths[len(paths)/2:]))
		case err != nil && r.recordedSecretHas(text), err == nil && !shapesObjects(text, base, other):
			return paths
		}
		return nil
	}
	return search(paths)
}

// takesText reports whether a number can become text, as every secret is, and still render what Helm recorded.
func (r renderer) takesText(ctx context.Context, values map[string]any, path, text string) bool {
	before, _ := r.differences(ctx, values) // if only the text renders, it is the better one
	after, err := r.differences(ctx, withLeaves(values, map[string]string{path: text}))
	return err == nil && len(after) <= len(before)
}

// altered changes the first letter or digit, so that the text keeps its length and most of its form.
func altered(text string) string {
	n := strings.IndexFunc(text, func(c rune) bool { return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' })
	switch {
	case n < 0:
		return text + "x"
	case strings.ContainsRune("9zZ", rune(text[n])):
		return text[:n] + string(text[n]-1) + text[n+1:]
	}
	return text[:n] + string(text[n]+1) + text[n+1:]
}

// secretField is one value of a Secret, as text.
type secretField struct{ key, text string }

// secretData lists the values of all Secrets, in a fixed order.
func secretData(all bodies) (data []secretField) {
	for key, body := range all {
		if !key.Is(object.Secret) {
			continue
		}
		for name, value := range object.Field[map[string]any](body, "stringData") {
			data = append(data, secretField{name, fmt.Sprint(value)})
		}
		for name, value := range object.Field[map[string]any](body, "data") {
			text := fmt.Sprint(value)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
				text = string(decoded)
			}
			data = append(data, secretField{name, text})
		}
	}
	slices.SortFunc(data, func(a, b secretField) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.text, b.text)) })
	return data
}

// shapesObjects reports whether changing a text added or removed objects or keys of Secrets, or renamed an object that
// was named after it. A name that has only its hash gives nothing away.
func shapesObjects(text string, before, after bodies) bool {
	for key := range before {
		if after[key] == nil && strings.Contains(key.Namespace+"/"+key.Name, strings.ToLower(text)) {
			return true
		}
	}
	return len(before) != len(after) || !slices.EqualFunc(secretData(before), secretData(after), func(a, b secretField) bool { return a.key == b.key })
}

// recordedSecretHas is for a value that the chart validates, so that it cannot be changed.
func (r renderer) recordedSecretHas(text string) bool {
	return slices.ContainsFunc(secretData(r.recorded()), func(field secretField) bool {
		return strings.Contains(field.text, text) || base64.StdEncoding.EncodeToString([]byte(field.text)) == text
	})
}
