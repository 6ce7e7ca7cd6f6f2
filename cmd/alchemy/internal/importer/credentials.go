package importer

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

var namedLikePassword = regexp.MustCompile(`(?i)(password|passwd|token)"?\]?$`)

// credentials returns, by path, the values that end up in a Secret's data in any form, and those that are named like a password.
// It finds the former by changing values and rendering again. A value that also names an object is no credential.
func (r renderer) credentials(ctx context.Context, values map[string]any) map[string]string {
	candidates, found := map[string]string{}, map[string]string{}
	for path, leaf := range fields.Leaves(values) {
		_, isText := leaf.(string)
		_, isNumber := leaf.(int64)
		switch text := fmt.Sprint(leaf); {
		case text == "" || !isText && !isNumber:
		case namedLikePassword.MatchString(path):
			found[path] = text
		case isText:
			candidates[path] = text
		}
	}
	// As at the install, since a chart that finds its Secret may ignore the value.
	r.env.Lookup, r.env.IsUpgrade = nil, false
	base, baseErr := r.render(ctx, values, false)
	var search func(paths []string)
	search = func(paths []string) {
		changed := map[string]string{}
		for _, path := range paths {
			changed[path] = altered(candidates[path])
		}
		other, err := base, baseErr
		if err == nil {
			other, err = r.render(ctx, withLeaves(values, changed), false)
		}
		switch path := paths[0]; {
		case ctx.Err() != nil || err == nil && reflect.DeepEqual(secretData(base), secretData(other)):
		case len(paths) > 1:
			search(paths[:len(paths)/2])
			search(paths[len(paths)/2:])
		case err != nil && r.recordedSecretHas(candidates[path]), err == nil && sameShape(base, other):
			found[path] = candidates[path]
		}
	}
	if len(candidates) > 0 {
		search(slices.Sorted(maps.Keys(candidates)))
	}
	return found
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

// secretData has each Secret's values as they are rendered, by object and path.
func secretData(all bodies) map[string]string {
	data := map[string]string{}
	for key, body := range all {
		if !key.Is(object.Secret) {
			continue
		}
		for path, leaf := range fields.Leaves(body) {
			if fields.Under(path, "data") || fields.Under(path, "stringData") {
				data[key.String()+" "+path] = fmt.Sprint(leaf)
			}
		}
	}
	return data
}

// sameShape reports whether two renders have the same objects, and the same keys in their Secrets.
func sameShape(a, b bodies) bool {
	return maps.EqualFunc(a, b, func(_, _ map[string]any) bool { return true }) &&
		maps.EqualFunc(secretData(a), secretData(b), func(_, _ string) bool { return true })
}

// recordedSecretHas is for a value that the chart validates, so that it cannot be changed.
func (r renderer) recordedSecretHas(text string) bool {
	recorded := bodies{}
	for _, o := range r.deployed.Objects(true) {
		recorded.add(o.Body)
	}
	for _, value := range secretData(recorded) {
		if decoded, _ := base64.StdEncoding.DecodeString(value); strings.Contains(value, text) || strings.Contains(string(decoded), text) {
			return true
		}
	}
	return false
}
