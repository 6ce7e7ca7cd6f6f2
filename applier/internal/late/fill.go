package late

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/schema"
)

// Filling says how late values are filled.
type Filling struct {
	// Placeholder takes the place of each value that is unknown.
	Placeholder string
	// ForSecrets, if set, takes the place of every secret, known or not.
	ForSecrets string
	// SameBooleans leaves each encrypted boolean as Real has it.
	SameBooleans bool
}

// otherPlaceholder differs from model.Placeholder, so that two fillings show which fields depend on a placeholder.
const otherPlaceholder = "knownafterapply1"

// The fillings. Only Real makes bodies that are sent. The others are compared with it.
var (
	Real              = Filling{Placeholder: model.Placeholder}
	OtherPlaceholders = Filling{Placeholder: otherPlaceholder}
	OtherTexts        = Filling{Placeholder: otherPlaceholder, SameBooleans: true}
	WithoutSecrets    = Filling{Placeholder: model.Placeholder, ForSecrets: otherPlaceholder}
)

// LateValues are those of a resource's objects and of its chart's values, or of the stack's own outputs.
func LateValues(spec *schema.Resource) []schema.LateValue {
	var lateValues []schema.LateValue
	for _, o := range spec.Objects {
		lateValues = append(lateValues, o.LateValues...)
	}
	if spec.Chart != nil {
		lateValues = append(lateValues, spec.Chart.LateValues...)
	}
	if spec.ID == schema.OutputsID {
		for _, name := range slices.Sorted(maps.Keys(spec.Outputs)) {
			lateValues = append(lateValues, schema.LateValue{Type: schema.LateString, Parts: spec.Outputs[name].Parts})
		}
	}
	return lateValues
}

// Parts lists the parts of all of a resource's late values.
func Parts(spec *schema.Resource) []schema.Part {
	var parts []schema.Part
	for _, lateValue := range LateValues(spec) {
		parts = append(parts, lateValue.Parts...)
	}
	return parts
}

// Fill returns a copy of body with its late values filled, and names the values that were unknown.
func (v *Values) Fill(body map[string]any, lateValues []schema.LateValue, how Filling) (filled map[string]any, missing []string, err error) {
	filled = kuberuntime.DeepCopyJSON(body)
	texts, missing := v.texts(lateValues, how, nil)
	for i, lateValue := range lateValues {
		var value any = texts[i]
		if lateValue.Type != schema.LateString {
			value = v.typed(lateValue, how)
		}
		pointer, err := jsonpointer.New(lateValue.Pointer)
		if err == nil {
			_, err = pointer.Set(filled, value)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("the late value at %s: %w", lateValue.Pointer, err)
		}
	}
	return filled, missing, nil
}

// ChartValues is Fill for a chart's values. A whole value from a boolean field stays a boolean, since a template takes the text "false" for true.
func (v *Values) ChartValues(chart *schema.Chart, how Filling) (filled map[string]any, missing []string, err error) {
	lateValues := slices.Clone(chart.LateValues)
	for n, lateValue := range lateValues {
		if _, isBoolean := v.booleans.Load(lateValue.Parts[0]); isBoolean && len(lateValue.Parts) == 1 {
			lateValues[n].Type = schema.LateBool
		}
	}
	return v.Fill(chart.Values, lateValues, how)
}

// typed is an encrypted number, or a boolean. An unknown number is 1, and the other placeholder is any other value.
func (v *Values) typed(lateValue schema.LateValue, how Filling) any {
	text := v.Get(lateValue.Parts[0])
	other := how.ForSecrets != "" && lateValue.Parts[0].IsSecret() || text == "" && how.Placeholder == otherPlaceholder
	if lateValue.Type == schema.LateBool {
		// A boolean decides what a chart renders, so its placeholder is the right value.
		part := lateValue.Parts[0]
		isFalse := text == "false" || text == "" && sops.IsFalse(v.resources[part.Resource].Encrypted[part.Object], part.Text)
		return isFalse == (other && !how.SameBooleans)
	}
	whole, notWhole := strconv.ParseInt(cmp.Or(text, "1"), 10, 64)
	fraction, _ := strconv.ParseFloat(text, 64) // SOPS noted that it is a number
	switch {
	case other && whole == 2:
		return int64(1)
	case other:
		return int64(2)
	case notWhole != nil:
		return fraction
	}
	return whole
}

// texts joins each late value's parts.
func (v *Values) texts(lateValues []schema.LateValue, how Filling, within []schema.Part) (texts, missing []string) {
	for _, lateValue := range lateValues {
		var text strings.Builder
		for _, part := range lateValue.Parts {
			value, lacks := v.value(part, within)
			if how.ForSecrets != "" && v.IsMasked(part) {
				value = how.ForSecrets
			} else if len(lacks) > 0 {
				value, missing = how.Placeholder, list.Union(missing, lacks)
			}
			text.WriteString(value)
		}
		texts = append(texts, text.String())
	}
	return texts, missing
}

// Fingerprint covers the resource as written and its late values. It is empty while one is unknown.
func (v *Values) Fingerprint(spec *schema.Resource) string {
	texts, missing := v.texts(LateValues(spec), Filling{}, nil)
	if len(missing) > 0 {
		return ""
	}
	return v.SpecFingerprint(spec) + v.recorded.ResourceKey(spec.ID).Digest(map[string]any{"holes": texts})
}

// SpecFingerprint covers the resource as written. Every fingerprint starts with it.
func (v *Values) SpecFingerprint(spec *schema.Resource) string {
	return v.recorded.ResourceKey(spec.ID).Digest(map[string]any{"written": spec.Fingerprint}) + "."
}

// SameAsApplied reports whether nothing but late values can have changed since the resource was applied.
func (v *Values) SameAsApplied(spec *schema.Resource) bool {
	record := v.recorded.Resources[spec.ID]
	written := v.SpecFingerprint(spec)
	return record.IsApplied() && (strings.HasPrefix(record.Fingerprint, written) || strings.HasPrefix(record.StoredFingerprint, written))
}

// LacksOnlySecrets reports whether all of a resource's other late values are known. A digest is only of the objects' own late values.
func (v *Values) LacksOnlySecrets(spec *schema.Resource) bool {
	return !slices.ContainsFunc(Parts(spec), func(part schema.Part) bool {
		return !part.IsSecret() && part.Kind != schema.PartDigest && !v.Known(part)
	})
}
