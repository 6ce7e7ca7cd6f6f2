package kube

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// Lenient is a variant that leaves out of a body the fields which the server does not know,
// as the server itself does for Helm. It calls dropped with the path of each. With nil, it is strict again.
func (c Client) Lenient(dropped func(path string)) *Client { c.dropped = dropped; return &c }

// leniently sends the body. If that is refused for its unknown fields, a lenient client sends it again without them.
func (c *Client) leniently(ctx context.Context, in Collection, body map[string]any, send func(map[string]any) (*Object, error)) (*Object, error) {
	answer, err := send(body)
	if c.dropped == nil || !IsFinal(err) || statusCode(err) == http.StatusUnprocessableEntity {
		return answer, err
	}
	known := runtime.DeepCopyJSON(body)
	for {
		// An apply names only some of them. A strict create names up to a hundred, before it looks at anything else.
		_, strictErr := c.NoRetryOnForbidden().tryCreate(ctx, in, known)
		if !dropNamed(known, strictErr, c.dropped) {
			return answer, cmp.Or(context.Cause(ctx), err)
		}
		if answer, err = send(known); !IsFinal(err) {
			return answer, err
		}
	}
}

// unknownField is how the server names one. It has no list of causes for them.
var unknownField = regexp.MustCompile(`unknown field ("(?:[^"\\]|\\.)*")`)

// dropNamed removes the fields that an error lists as unknown, and reports the path of each.
func dropNamed(body map[string]any, refusal error, tell func(path string)) (dropped bool) {
	if statusCode(refusal) != http.StatusBadRequest {
		return false
	}
	for _, found := range unknownField.FindAllStringSubmatch(refusal.Error(), -1) {
		if path, err := strconv.Unquote(found[1]); err == nil && dropField(body, "."+path) {
			dropped = true
			tell(path)
		}
	}
	return dropped
}

// dropField follows a path such as .spec.ports[0].name. A key may hold dots itself, so each is tried.
func dropField(value any, path string) bool {
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			if rest, under := strings.CutPrefix(path, "."+name); under && rest != "" && dropField(child, rest) {
				return true
			}
		}
		name, isField := strings.CutPrefix(path, ".")
		if _, has := value[name]; has && isField {
			delete(value, name)
			return true
		}
	case []any:
		for n, child := range value {
			if rest, under := strings.CutPrefix(path, "["+strconv.Itoa(n)+"]"); under {
				return dropField(child, rest)
			}
		}
	}
	return false
}
