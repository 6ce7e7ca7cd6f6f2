package applier

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/schema"
)

// The placeholders for an unknown late value are valid as a name, a label, an image and base64, so that the server can try them.
const (
	placeholder      = "knownafterapply0"
	otherPlaceholder = "knownafterapply1"
)

// late holds the late values that a resource offers, as they become known.
type late struct {
	values sync.Map // lateKey to string
	// addressed is closed when the wait for its addresses, if there is one, is over.
	addressed chan struct{}
	watch     sync.Once
	// unrecorded is set when an address turned up after the resource was applied.
	unrecorded bool
}

type lateKey struct {
	kind   schema.PartKind
	object int
}

func (l *late) set(kind schema.PartKind, object int, value string) {
	l.values.Store(lateKey{kind, object}, value)
}

func (l *late) get(kind schema.PartKind, object int) string {
	value, _ := l.values.Load(lateKey{kind, object})
	text, _ := value.(string)
	return text
}

// holes are those of the resource's objects and of its chart's values.
func (s *step) holes() []schema.Hole {
	var holes []schema.Hole
	for _, o := range s.Objects {
		holes = append(holes, o.Holes...)
	}
	if s.Chart != nil {
		holes = append(holes, s.Chart.Holes...)
	}
	return holes
}

func (s *step) parts(yield func(schema.Part) bool) {
	for _, hole := range s.holes() {
		for _, part := range hole.Parts {
			if !yield(part) {
				return
			}
		}
	}
}

// readSecrets masks each secret before any text can quote it. An apply needs them all.
func (r *run) readSecrets(steps []*step) error {
	var errs []error
	for _, s := range steps {
		for part := range s.parts {
			if part.Kind != schema.PartSecret || slices.Contains(s.secrets, part.Text) {
				continue
			}
			s.secrets = append(s.secrets, part.Text)
			value := r.Getenv(part.Text)
			r.masker.Add(value)
			if value == "" && r.purpose == applying {
				errs = append(errs, s.fault(fmt.Errorf("${secret.%s}: the environment variable %[1]s is unset or empty", part.Text)))
			} else if value == "" {
				s.note("%s is not set, so its value is unknown, and counts as a change", part.Text)
			}
		}
	}
	return errors.Join(errs...)
}

// value is a part's text, or "" while that is unknown.
func (r *run) value(part schema.Part, within []schema.Part) string {
	source := r.byID[part.Resource]
	switch {
	case part.Kind == schema.PartSecret:
		return r.Getenv(part.Text)
	case part.Kind == schema.PartDigest:
		return r.digestOf(part, within)
	case part.Kind == schema.PartAddress && source.site.Access.Sandbox:
		return part.Text
	}
	return source.late.get(part.Kind, part.Object)
}

// digestOf is the digest of an object with its holes filled. within has the digests that wait for this one.
func (r *run) digestOf(part schema.Part, within []schema.Part) string {
	if digest, found := r.digests.Load(part); found {
		return digest.(string)
	}
	if slices.Contains(within, part) {
		return ""
	}
	source := r.byID[part.Resource].Objects[part.Object]
	texts, known := r.texts(source.Holes, "", append(slices.Clip(within), part))
	if !known {
		return ""
	}
	digest := r.keyed(map[string]any{"body": source.Body, "holes": texts})
	r.digests.Store(part, digest)
	return digest
}

// texts joins each hole's parts, with standIn for those that are unknown.
func (r *run) texts(holes []schema.Hole, standIn string, within []schema.Part) (texts []string, known bool) {
	known = true
	for _, hole := range holes {
		var text strings.Builder
		for _, part := range hole.Parts {
			value := part.Text
			if part.Kind != schema.PartText {
				if value = r.value(part, within); value == "" {
					value, known = standIn, false
				}
			}
			text.WriteString(value)
		}
		texts = append(texts, text.String())
	}
	return texts, known
}

// fill returns a copy of body with its holes filled.
func (r *run) fill(body map[string]any, holes []schema.Hole, standIn string) (filled map[string]any, known bool, err error) {
	filled = runtime.DeepCopyJSON(body)
	texts, known := r.texts(holes, standIn, nil)
	for i, hole := range holes {
		pointer, err := jsonpointer.New(hole.Pointer)
		if err == nil {
			_, err = pointer.Set(filled, texts[i])
		}
		if err != nil {
			return nil, false, fmt.Errorf("the late value at %s: %w", hole.Pointer, err)
		}
	}
	return filled, known, nil
}
