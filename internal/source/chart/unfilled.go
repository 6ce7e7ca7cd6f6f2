package chart

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// unfilled is a chart's late values as they stand in its Values: as written, or as a placeholder.
// An offline render sees that, which says nothing of the length or form of the real value.
type unfilled []any

func unfilledIn(c *schema.Chart) unfilled {
	var late unfilled
	for _, lateValue := range c.LateValues {
		late = append(late, object.At(c.Values, object.PointerSteps(lateValue.Pointer)...))
	}
	return late
}

// excuses takes out of error what the late values may yet meet, and reports whether that was all.
func (u unfilled) excuses(diag *jsonschema.ValidationError, values map[string]any) bool {
	if len(diag.Causes) == 0 {
		value := object.At(values, diag.InstanceLocation...)
		_, wrongType := diag.ErrorKind.(*kind.Type)
		return !wrongType && slices.ContainsFunc(u, func(late any) bool { return helmValue(late) == value })
	}
	before := len(diag.Causes)
	diag.Causes = slices.DeleteFunc(diag.Causes, func(cause *jsonschema.ValidationError) bool { return u.excuses(cause, values) })
	switch diag.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		return len(diag.Causes) < before
	}
	return len(diag.Causes) == 0
}
