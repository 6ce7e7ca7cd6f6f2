package chart

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/internal/source/limit"
	"github.com/alchemy/alchemy/schema"
)

// RenderOffline renders with late values as written, and lets pass what might pass with the real ones.
func RenderOffline(ctx context.Context, c schema.Chart, env Environment) (*Release, error) {
	_, release, err := WithPlaceholders(ctx, c, env, nil)
	return release, err
}

// WithPlaceholders is RenderOffline that also returns the chart with the values that it rendered. cache may be nil.
func WithPlaceholders(ctx context.Context, c schema.Chart, env Environment, cache *CRDCache) (schema.Chart, *Release, error) {
	release, used, err := firstThatRenders(ctx, c, env, cache, placeholdersFor(c))
	if err != nil {
		return c, nil, err
	}
	release.Warnings = append(release.Warnings, used.warnings(c)...)
	return *used.fill(c), release, nil
}

// firstThatRenders tries the placeholders in order. If none works, the error is that of the first.
func firstThatRenders(ctx context.Context, c schema.Chart, env Environment, cache *CRDCache, tries []placeholder) (*Release, placeholder, error) {
	var first error
	for _, s := range tries {
		filled := s.fill(c)
		release, err := Render(ctx, filled, filled.Values, env, cache)
		if err == nil {
			return release, s, nil
		}
		first = cmp.Or(first, err)
		if len(c.LateValues) == 0 || errors.Is(err, limit.ErrExceeded) {
			break
		}
	}
	return nil, placeholder{}, first
}

// placeholder is what an offline render takes for a chart's late values. An encrypted number is 1.
type placeholder struct {
	// text is empty for each string as it was written.
	text    string
	boolean bool
	// varied changes the numbers and the addresses too, for a render that is only compared.
	varied bool
}

// placeholderTexts are tried for the late values when a template will not take them as written.
var placeholderTexts = []string{
	"0123456789abcdef0123456789abcdef",
	"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
	"0123456789abcdef",
	"https://late.example.com:443",
	"registry.example.com/late@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
}

// placeholdersFor lists what to try, in order.
func placeholdersFor(c schema.Chart) []placeholder {
	var all []placeholder
	for _, text := range append([]string{""}, placeholderTexts...) {
		all = append(all, placeholder{text: text, boolean: true})
		if hasLateValue(c, schema.LateBool) {
			all = append(all, placeholder{text: text})
		}
	}
	return all
}

func hasLateValue(c schema.Chart, types ...schema.LateType) bool {
	return slices.ContainsFunc(c.LateValues, func(lateValue schema.LateValue) bool { return slices.Contains(types, lateValue.Type) })
}

// fill returns the chart with the placeholder in its values.
func (s placeholder) fill(c schema.Chart) *schema.Chart {
	c.Values = runtime.DeepCopyJSON(c.Values)
	for _, lateValue := range c.LateValues {
		var value any
		switch {
		case lateValue.Type == schema.LateNumber && s.varied:
			value = int64(2)
		case lateValue.Type == schema.LateNumber:
			value = int64(1)
		case lateValue.Type == schema.LateBool:
			value = s.boolean
		case s.text != "":
			value = s.join(lateValue.Parts)
		default:
			continue
		}
		// A plan's late values have been checked to lead to a string.
		if pointer, err := jsonpointer.New(lateValue.Pointer); err == nil {
			_, _ = pointer.Set(c.Values, value)
		}
	}
	return &c
}

func (s placeholder) join(parts []schema.Part) (text string) {
	for _, part := range parts {
		if part.Kind == schema.PartText || part.Kind == schema.PartAddress && !s.varied {
			text += part.Text
		} else {
			text += s.text
		}
	}
	return text
}

// warnings say how the render may differ from the real one, beyond the late values that it shows.
func (s placeholder) warnings(c schema.Chart) (warnings []string) {
	if s.text != "" {
		warnings = append(warnings, "the chart does not render with its late values as written, so "+strconv.Quote(s.text)+" stands in for them")
	}
	if hasLateValue(c, schema.LateNumber, schema.LateBool) {
		warnings = append(warnings, "with no key, 1 stands in for each encrypted number, and "+strconv.FormatBool(s.boolean)+" for each encrypted boolean")
	}
	return warnings
}
