// Package late keeps the values that are known only at apply time, and fills a plan's late values with them.
package late

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/schema"
)

// Values is a run's late values, as they become known. It is safe for concurrent use.
type Values struct {
	recorded  *model.Recorded
	masker    *mask.Masker
	resources map[string]*schema.Resource

	known       sync.Map // schema.Part, as keyOf makes it, to string
	booleans    sync.Map // of the parts that are fields with a boolean value
	sandboxed   sync.Map // of resource ids
	unavailable sync.Map // a secret's name to why it cannot be had
}

// New returns the values of a plan, none of which is known yet.
func New(recorded *model.Recorded, plan *schema.Plan, masker *mask.Masker) *Values {
	v := &Values{recorded: recorded, masker: masker, resources: map[string]*schema.Resource{}}
	for i := range plan.Resources {
		v.resources[plan.Resources[i].ID] = &plan.Resources[i]
	}
	return v
}

// UID is the part for the UID of a resource's object.
func UID(resource string, index int) schema.Part {
	return schema.Part{Kind: schema.PartUID, Resource: resource, Object: index}
}

// Address is the part for the address of a resource's Service.
func Address(resource string, index int) schema.Part {
	return schema.Part{Kind: schema.PartAddress, Resource: resource, Object: index}
}

// Image is the part for a resource's built image.
func Image(resource string) schema.Part {
	return schema.Part{Kind: schema.PartImage, Resource: resource}
}

// keyOf leaves out an address's fallback, which is no part of its name.
func keyOf(part schema.Part) schema.Part {
	if part.Kind == schema.PartAddress {
		part.Text = ""
	}
	return part
}

// Set stores a value. An empty one is unknown.
func (v *Values) Set(part schema.Part, value string) { v.known.Store(keyOf(part), value) }

// Get returns what was set, or "".
func (v *Values) Get(part schema.Part) string {
	value, _ := v.known.Load(keyOf(part))
	text, _ := value.(string)
	return text
}

// SetBoolean notes that a field's value is true or false, and not that text.
func (v *Values) SetBoolean(part schema.Part) { v.booleans.Store(part, true) }

// IsMasked reports whether a part is a secret, or a field that quotes one, as a connection string in a status may.
func (v *Values) IsMasked(part schema.Part) bool {
	return part.IsSecret() || part.IsField() && v.quotesSecret(v.Get(part))
}

// shortestQuote is the length from which a secret is not found in another text by chance.
const shortestQuote = 6

func (v *Values) quotesSecret(text string) bool {
	for part, value := range v.known.Range {
		secret := value.(string)
		if !part.(schema.Part).IsSecret() || len(secret) < shortestQuote {
			continue
		}
		// The masker knows which values of an encrypted file are only common words.
		if (strings.Contains(text, secret) || strings.Contains(text, url.QueryEscape(secret))) && v.masker.Text(secret) != secret {
			return true
		}
	}
	return false
}

// IsExternal reports whether a part's value can change with no run of the stack, which keeps no record of it.
func IsExternal(part schema.Part) bool {
	return part.IsSecret() || part.IsField() || part.Kind == schema.PartOutput || part.Kind == schema.PartDigest
}

// IsImported reports whether a part is no secret, and comes from a live object or from another stack.
func IsImported(part schema.Part) bool {
	return part.Kind == schema.PartField || part.Kind == schema.PartOutput
}

// WithoutExternal returns a copy in which those values are unknown.
func (v *Values) WithoutExternal() *Values {
	without := &Values{recorded: v.recorded, masker: v.masker, resources: v.resources}
	for part, value := range v.known.Range {
		if !IsExternal(part.(schema.Part)) {
			without.known.Store(part, value)
		}
	}
	for id := range v.sandboxed.Range {
		without.sandboxed.Store(id, true)
	}
	return without
}

// UseFallbackAddresses is for a resource on a cluster that hands out no addresses.
func (v *Values) UseFallbackAddresses(resource string) { v.sandboxed.Store(resource, true) }

// Known reports whether a part has its value.
func (v *Values) Known(part schema.Part) bool {
	_, missing := v.value(part, nil)
	return len(missing) == 0
}

// MissingAddresses lists the addresses that a resource's outputs still lack.
func (v *Values) MissingAddresses(r *model.Resource) []schema.Part {
	return list.Filter(r.Offers(schema.PartAddress), func(part schema.Part) bool { return !v.Known(part) })
}

// value is a part's text, or else names the values that it lacks. within has the digests that wait for this one.
func (v *Values) value(part schema.Part, within []schema.Part) (text string, missing []string) {
	if part.Kind == schema.PartText {
		return part.Text, nil
	}
	if _, sandboxed := v.sandboxed.Load(part.Resource); sandboxed && part.Kind == schema.PartAddress {
		return part.Text, nil
	}
	// Another stack's output may be empty, and so may a field.
	_, isSet := v.known.Load(part)
	switch text = v.Get(part); {
	case text != "" || isSet && (part.Kind == schema.PartOutput || part.IsField()):
		return text, nil
	case part.IsField():
		return "", []string{fmt.Sprintf("%s's %s", part.Resource, part.Text)}
	case part.IsSecret():
		return "", []string{v.secretName(part)}
	case part.Kind == schema.PartDigest && !slices.Contains(within, part):
		return v.digest(part, within)
	}
	return "", []string{fmt.Sprintf("%s's %s", part.Resource, part.Kind)}
}

// digest is that of an object with its late values filled.
func (v *Values) digest(part schema.Part, within []schema.Part) (string, []string) {
	source := v.resources[part.Resource].Objects[part.Object]
	texts, missing := v.texts(source.LateValues, Filling{}, append(slices.Clip(within), part))
	if len(missing) > 0 {
		return "", missing
	}
	digest := v.recorded.ObjectKey(object.KeyOf(source.Body)).Digest(map[string]any{"body": source.Body, "holes": texts})
	v.Set(part, digest)
	return digest, nil
}

// Outputs are a resource's as they are recorded and shown. A secret stays as written.
func (v *Values) Outputs(spec *schema.Resource) map[string]json.RawMessage {
	outputs := make(map[string]json.RawMessage, len(spec.Outputs))
	for name, output := range spec.Outputs {
		if len(output.Parts) == 0 {
			outputs[name] = output.Value
			continue
		}
		// A resource's own fields are read when they are used, so a record of them would go stale.
		if part := output.Parts[0]; part.IsField() && part.Resource == spec.ID {
			continue
		}
		var text strings.Builder
		for _, part := range output.Parts {
			value, _ := v.value(part, nil)
			isMasked := v.IsMasked(part)
			if part.Kind == schema.PartOutput || part.IsField() {
				part.Text = "" // which is its name, and no fallback
			}
			if part.Kind == schema.PartSecret {
				value = "${secret." + part.Text + "}"
			}
			if part.IsField() && isMasked {
				value = mask.Hidden
			}
			text.WriteString(cmp.Or(value, part.Text))
		}
		outputs[name], _ = json.Marshal(text.String()) // a string always encodes
	}
	return outputs
}
