package applier

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/internal/state"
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
				s.note("%s is not set, so it counts as changed", part.Text)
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

// keyed is a digest that gives no way to guess a secret in the content.
func (r *run) keyed(content map[string]any) string {
	mac := hmac.New(sha256.New, r.before.Key)
	_ = json.NewEncoder(mac).Encode(content) // it came from JSON, and a hash takes any write
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

func (r *run) written(s *step) string { return r.keyed(map[string]any{"written": s.Fingerprint}) + "." }

// sameAsWritten reports whether nothing but late values can have changed since the resource was applied.
func (r *run) sameAsWritten(s *step) bool {
	return s.record != nil && strings.HasPrefix(s.record.Fingerprint, r.written(s))
}

// fingerprint covers the resource as written and its late values. It is empty while one is unknown.
func (r *run) fingerprint(s *step) string {
	texts, known := r.texts(s.holes(), "", nil)
	if !known {
		return ""
	}
	return r.written(s) + r.keyed(map[string]any{"holes": texts})
}

// claimOn finds the recorded claim on one of the resource's own objects.
func (s *step) claimOn(index int) *state.Claim {
	key := object.KeyOf(s.Objects[index].Body)
	for _, claim := range s.held() {
		if claim.GroupKind() == key.GroupKind() && claim.Name == key.Name {
			return claim
		}
	}
	return nil
}

// offered lists the parts of the resource's outputs that are of its own objects.
func (s *step) offered(kind schema.PartKind) []schema.Part {
	var parts []schema.Part
	for _, output := range s.Outputs {
		parts = append(parts, filter(output.Parts, func(p schema.Part) bool { return p.Kind == kind && p.Resource == s.ID })...)
	}
	return parts
}

// recall takes the late values of a resource that is not applied from its record.
func (r *run) recall(ctx context.Context, s *step) error {
	for _, part := range s.offered(schema.PartUID) {
		if claim := s.claimOn(part.Object); claim != nil {
			s.late.set(part.Kind, part.Object, claim.UID)
		}
	}
	return r.recallAddresses(ctx, s)
}

// outputs are the resource's as they are recorded and shown. A secret stays as written.
func (r *run) outputs(s *step) map[string]json.RawMessage {
	outputs := make(map[string]json.RawMessage, len(s.Outputs))
	for name, output := range s.Outputs {
		if outputs[name] = output.Value; len(output.Parts) == 0 {
			continue
		}
		var text strings.Builder
		for _, part := range output.Parts {
			value := part.Text
			if part.Kind == schema.PartSecret {
				value = "${secret." + part.Text + "}"
			} else if part.Kind != schema.PartText && r.value(part, nil) != "" {
				value = r.value(part, nil)
			}
			text.WriteString(value)
		}
		outputs[name], _ = json.Marshal(text.String()) // a string always encodes
	}
	return outputs
}
