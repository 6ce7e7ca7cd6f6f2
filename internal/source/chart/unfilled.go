package chart

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// unfilled is a chart's late values as they stand in its Values: as written, or as a stand-in.
// An offline render sees that, which says nothing of the length or form of the real value.
type unfilled []any

func unfilledIn(c *schema.Chart) unfilled {
	var late unfilled
	for _, hole := range c.Holes {
		late = append(late, object.At(c.Values, object.PointerSteps(hole.Pointer)...))
	}
	return late
}

// excuses takes out of fault what the late values may yet meet, and reports whether that was all.
func (u unfilled) excuses(fault *jsonschema.ValidationError, values map[string]any) bool {
	if len(fault.Causes) == 0 {
		value := object.At(values, fault.InstanceLocation...)
		_, wrongType := fault.ErrorKind.(*kind.Type)
		return !wrongType && slices.ContainsFunc(u, func(late any) bool { return helmValue(late) == value })
	}
	before := len(fault.Causes)
	fault.Causes = slices.DeleteFunc(fault.Causes, func(cause *jsonschema.ValidationError) bool { return u.excuses(cause, values) })
	switch fault.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		return len(fault.Causes) < before
	}
	return len(fault.Causes) == 0
}
