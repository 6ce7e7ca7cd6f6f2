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
	var first error
	for _, s := range standInsFor(c) {
		filled := s.fill(c)
		release, err := Render(ctx, filled, filled.Values, env)
		if err == nil {
			release.Warnings = append(release.Warnings, s.warnings(c)...)
			return release, nil
		}
		first = cmp.Or(first, err)
		if len(c.Holes) == 0 || errors.Is(err, limit.ErrExceeded) {
			break
		}
	}
	return nil, first
}

// standIn is what an offline render takes for a chart's late values. An encrypted number is always 1.
type standIn struct {
	// text is empty for each string as it was written.
	text    string
	boolean bool
}

// standInTexts are tried for the late values when a template will not take them as written.
var standInTexts = []string{
	"0123456789abcdef0123456789abcdef",
	"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
	"0123456789abcdef",
	"https://late.example.com:443",
	"registry.example.com/late@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
}

// standInsFor lists what to try, in order.
func standInsFor(c schema.Chart) []standIn {
	var all []standIn
	for _, text := range append([]string{""}, standInTexts...) {
		all = append(all, standIn{text, true})
		if hasHole(c, schema.HoleBool) {
			all = append(all, standIn{text, false})
		}
	}
	return all
}

func hasHole(c schema.Chart, types ...schema.HoleType) bool {
	return slices.ContainsFunc(c.Holes, func(hole schema.Hole) bool { return slices.Contains(types, hole.Type) })
}

// fill returns the chart with the stand-in in its values.
func (s standIn) fill(c schema.Chart) *schema.Chart {
	c.Values = runtime.DeepCopyJSON(c.Values)
	for _, hole := range c.Holes {
		var value any
		switch {
		case hole.Type == schema.HoleNumber:
			value = int64(1)
		case hole.Type == schema.HoleBool:
			value = s.boolean
		case s.text != "":
			value = s.join(hole.Parts)
		default:
			continue
		}
		// A plan's holes have been checked to lead to a string.
		if pointer, err := jsonpointer.New(hole.Pointer); err == nil {
			_, _ = pointer.Set(c.Values, value)
		}
	}
	return &c
}

func (s standIn) join(parts []schema.Part) (text string) {
	for _, part := range parts {
		if part.Kind == schema.PartText || part.Kind == schema.PartAddress {
			text += part.Text
		} else {
			text += s.text
		}
	}
	return text
}

// warnings say how the render may differ from the real one, beyond the late values that it shows.
func (s standIn) warnings(c schema.Chart) (warnings []string) {
	if s.text != "" {
		warnings = append(warnings, "the chart does not render with its late values as written, so "+strconv.Quote(s.text)+" stands in for them")
	}
	if hasHole(c, schema.HoleNumber, schema.HoleBool) {
		warnings = append(warnings, "with no key, 1 stands in for each encrypted number, and "+strconv.FormatBool(s.boolean)+" for each encrypted boolean")
	}
	return warnings
}
