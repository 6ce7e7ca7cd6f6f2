package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/reference"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// overriding is what a run changes of a stack's params.
type overriding struct {
	stage *tree.Node
	set   []string
}

// apply merges the defaults, the stage and --set. References are filled in before --set, whose values are only data.
func (o overriding) apply(defaults *tree.Node, values reference.Scope, report *tree.Report) (*tree.Node, error) {
	params := defaults
	if !params.Is(tree.Map) {
		params = tree.NewMap(schema.Position{}, nil)
	}
	names := params.Keys()
	if o.stage.Is(tree.Map) {
		params = tree.Merge(params, o.stage)
	}
	report.Path, report.Root = tree.Path{"params"}, params
	for _, f := range params.Fields {
		if defaults.Get(f.Key.Text) == nil {
			report.Add(f.Key, "a stage sets a param that the stack does not have", tree.Suggest(f.Key.Text, names, "params"))
		}
	}
	params = values.Resolve(params, report)
	for _, assignment := range o.set {
		name, text, ok := strings.Cut(assignment, "=")
		if !ok {
			return nil, fmt.Errorf("--set %s: write it as name=value", assignment)
		}
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("--set %s: unknown param: %s", name, strings.TrimSpace(tree.Suggest(name, names, "params")+" Params are declared under `params`."))
		}
		value, err := parseAs(defaults.Get(name), text)
		if err != nil {
			return nil, fmt.Errorf("--set %s: %w", name, err)
		}
		params = params.With(name, value)
	}
	return params, nil
}

// changed keeps the params that the stage or --set names.
func (o overriding) changed(params *tree.Node) *tree.Node {
	return tree.NewMap(params.At, slices.DeleteFunc(slices.Clone(params.Fields), func(f tree.Field) bool {
		isSet := slices.ContainsFunc(o.set, func(s string) bool { return strings.HasPrefix(s, f.Key.Text+"=") })
		return f.Value.Broken || !isSet && o.stage.Get(f.Key.Text) == nil
	}))
}

var paramTypes = map[tree.Kind]string{
	tree.Bool: "true or false", tree.Int: "a number", tree.Float: "a number",
	tree.List: "a list, such as [a, b]", tree.Map: "a map, such as {a: 1}",
}

// parseAs reads a --set value with the type of the param's default, and puts it at the default's place.
func parseAs(original *tree.Node, text string) (*tree.Node, error) {
	kind := original.Kind
	if kind == tree.Invalid {
		kind = original.Awaits
	}
	wanted, isTyped := paramTypes[kind]
	value, faults := tree.ParseYAML("", []byte(text))
	switch {
	case isTyped && (len(faults) > 0 || paramTypes[value.Kind] != wanted):
		return nil, fmt.Errorf("must be %s, as its default is, not %q", wanted, text)
	case kind == tree.String || len(faults) > 0:
		return tree.NewString(original.At, text), nil
	}
	return value.Moved(original.At), nil
}
