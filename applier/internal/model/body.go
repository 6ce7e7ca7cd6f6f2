package model

import (
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
)

// Placeholder takes the place of a late value that is not known yet. It is
// valid as a name, a label, an image and base64, so that the server can try it.
const Placeholder = "knownafterapply0"

// Body is an object's content as it is planned. It can be shown and tried,
// but not written, since it may hold placeholders. Only a FinalBody can be.
type Body struct {
	content map[string]any
	missing []string
	secret  []string
}

// NewBody returns a body. missing names the late values for which it was made with placeholders.
func NewBody(content map[string]any, missing []string) Body {
	return Body{content: content, missing: missing}
}

// Content is for reading only.
func (b Body) Content() map[string]any { return b.content }

// Missing names the late values that were not known.
func (b Body) Missing() []string { return b.missing }

// HasPlaceholders reports whether some late value was not known.
func (b Body) HasPlaceholders() bool { return len(b.missing) > 0 }

// SecretFields are the paths of the fields that depend on a secret.
func (b Body) SecretFields() []string { return b.secret }

// MarkSecret returns the body with more of its fields marked as secret.
func (b Body) MarkSecret(paths []string) Body {
	b.secret = list.Union(b.secret, paths)
	return b
}

// WithContent returns an edited body, which keeps its marks and still lacks what it lacked.
func (b Body) WithContent(content map[string]any) Body {
	b.content = content
	return b
}

// Proven returns a body whose placeholders were replaced by live values, once its digest has shown that they are the right ones.
func (b Body) Proven(content map[string]any) Body {
	b.content, b.missing = content, nil
	return b
}

// FinalBody is a body that holds no placeholder. Body.Final is the only way to get one.
type FinalBody struct{ content map[string]any }

// Content is for reading only.
func (b FinalBody) Content() map[string]any { return b.content }

// Final returns the body in the form that can be written, or says which values it lacks.
func (b Body) Final() (FinalBody, error) {
	if b.HasPlaceholders() {
		return FinalBody{}, fmt.Errorf("it cannot be written without the value of %s", strings.Join(b.missing, " and "))
	}
	return FinalBody{b.content}, nil
}
