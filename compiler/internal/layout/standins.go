package layout

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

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
		if all = append(all, standIn{text, true}); hasHole(c, schema.HoleBool) {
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
		switch {
		case hole.Type == schema.HoleNumber:
			tree.SetAt(c.Values, hole.Pointer, int64(1))
		case hole.Type == schema.HoleBool:
			tree.SetAt(c.Values, hole.Pointer, s.boolean)
		case s.text != "":
			tree.SetAt(c.Values, hole.Pointer, s.join(hole.Parts))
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
