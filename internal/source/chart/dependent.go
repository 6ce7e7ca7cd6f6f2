package chart

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/schema"
)

// vary turns each of placeholderTexts into another text of the same form.
var vary = strings.NewReplacer("0", "1", "late", "other")

// UsesLateValues says, for each object of an offline render with env, whether it depends on a late value.
// A template may encode or hash one, so these are the objects that differ when the chart is given other placeholders.
// If it takes no others, that is all of them.
func UsesLateValues(ctx context.Context, c schema.Chart, env Environment, rendered *Release) ([]bool, error) {
	count := len(rendered.Objects)
	if len(c.LateValues) == 0 {
		return make([]bool, count), nil
	}
	env.Funcs = Repeatable()
	first, used, err := firstThatRenders(ctx, c, env, nil, placeholdersFor(c))
	var second *Release
	if err == nil {
		var others []placeholder
		for _, text := range placeholderTexts {
			others = append(others, placeholder{text: vary.Replace(text), boolean: !used.boolean, varied: true})
		}
		second, _, err = firstThatRenders(ctx, c, env, nil, others)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	uses := slices.Repeat([]bool{true}, count)
	if err == nil && len(first.Objects) == count {
		for i, o := range first.Objects {
			uses[i] = !slices.ContainsFunc(second.Objects, func(other Object) bool { return reflect.DeepEqual(o.Body, other.Body) })
		}
	}
	return uses, nil
}
