package settings

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/reference"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/suggest"
	"github.com/alchemy/alchemy/schema"
)

// paramOverrides is what a run changes of a stack's params.
type paramOverrides struct {
	// layers are the stage's overrides, in the order that they are laid on.
	layers []*tree.Node
	set    []string
}

// apply merges the defaults, the stage and --set, and fills in their references. The values of --set are only data.
func (o paramOverrides) apply(defaults *tree.Node, values reference.Scope, report *tree.Report) (*tree.Node, error) {
	if !defaults.Is(tree.Map) {
		defaults = tree.NewMap(schema.Position{}, nil)
	}
	params := defaults
	for _, layer := range o.layers {
		if layer.Get("params").Is(tree.Map) {
			params = tree.Merge(params, layer.Get("params"))
		}
	}
	report.Path, report.Root = tree.Path{"params"}, params
	for _, f := range params.Fields {
		if defaults.Get(f.Key.Text) == nil {
			report.Add(f.Key, "a stage sets a param that the stack does not have", suggest.Hint(f.Key.Text, defaults.Keys(), "params"))
		}
	}
	var literal []*tree.Node
	for _, assignment := range o.set {
		// A default that is another param has that one's type.
		typed := values.OnTrial().ResolveParams(defaults, nil, new(tree.Report))
		steps, value, err := parseSet(assignment, typed)
		if err != nil {
			return nil, err
		}
		params, literal = setAt(params, typed, steps, value), append(literal, value)
	}
	report.Root = params
	return values.ResolveParams(params, literal, report), nil
}

// parseSet reads name=value, where the name may reach into a map param.
func parseSet(assignment string, defaults *tree.Node) (steps []string, value *tree.Node, err error) {
	name, text, ok := strings.Cut(assignment, "=")
	if !ok {
		return nil, nil, fmt.Errorf("--set %s: write it as name=value", assignment)
	}
	steps = strings.Split(name, ".")
	found, depth := defaults.Reach(steps)
	if depth < len(steps) {
		hint := suggest.Hint(steps[depth], found.Value.Keys(), "params")
		return nil, nil, fmt.Errorf("--set %s: unknown param: %s", name, strings.TrimSpace(hint+" Params are declared under `params`."))
	}
	if value, err = parseAs(found.Value, text); err != nil {
		return nil, nil, fmt.Errorf("--set %s: %w", name, err)
	}
	return steps, value, nil
}

// setAt puts a value at a path. Where there is no map on the way, the default's is taken.
func setAt(n, byDefault *tree.Node, steps []string, value *tree.Node) *tree.Node {
	if len(steps) == 0 {
		return value
	}
	if !n.Is(tree.Map) {
		n = byDefault
	}
	return n.With(steps[0], setAt(n.Get(steps[0]), byDefault.Get(steps[0]), steps[1:], value))
}

// changed keeps the params, of those that the package declares, that the stage or --set names.
func (o paramOverrides) changed(params, declared *tree.Node) *tree.Node {
	return tree.NewMap(params.At, slices.DeleteFunc(slices.Clone(params.Fields), func(f tree.Field) bool {
		name := f.Key.Text
		isSet := slices.ContainsFunc(o.set, func(s string) bool { return strings.HasPrefix(s, name+"=") || strings.HasPrefix(s, name+".") })
		isStaged := slices.ContainsFunc(o.layers, func(layer *tree.Node) bool { return layer.Get("params", name) != nil })
		return f.Value.Broken || declared.Get(name) == nil || !isSet && !isStaged
	}))
}

var paramTypes = map[tree.Kind]string{
	tree.Bool: "true or false", tree.Int: "a number", tree.Float: "a number",
	tree.List: "a list, such as [a, b]", tree.Map: "a map, such as {a: 1}",
}

// parseAs reads a --set value with the type of the param's default, and puts it at the default's place.
func parseAs(original *tree.Node, text string) (*tree.Node, error) {
	kind := kindOf(original)
	wanted, isTyped := paramTypes[kind]
	value, diags := tree.ParseYAML("", []byte(text))
	switch {
	case isTyped && (len(diags) > 0 || paramTypes[value.Kind] != wanted):
		return nil, fmt.Errorf("must be %s, as its default is, not %q", wanted, text)
	case kind == tree.String || len(diags) > 0:
		return tree.NewString(original.At, text), nil
	}
	// YAML drops a comment, a tag or an anchor. Quotes are how a user asks for a string.
	if isScalar := !value.Is(tree.List) && !value.Is(tree.Map); isScalar && !isTyped && value.Text != text && !strings.ContainsAny(text[:1], `"'`) {
		return tree.NewString(original.At, text), nil
	}
	return keepSpelling(value, original).Moved(original.At), nil
}

// keepSpelling turns into text each scalar that would otherwise be written out differently, such as 1.10, 007 or no.
// byDefault is the value at the same place in the param's default, or nil.
func keepSpelling(value, byDefault *tree.Node) *tree.Node {
	switch value.Kind {
	case tree.Map:
		fields := slices.Clone(value.Fields)
		for i, f := range fields {
			fields[i].Value = keepSpelling(f.Value, byDefault.Get(f.Key.Text))
		}
		return tree.NewMap(value.At, fields)
	case tree.List:
		var example *tree.Node
		if defaults := byDefault.Elements(); len(defaults) > 0 {
			example = defaults[0]
		}
		items := slices.Clone(value.Items)
		for i, item := range items {
			items[i] = keepSpelling(item, example)
		}
		return tree.NewList(value.At, items)
	case tree.Int, tree.Float:
		// An object's JSON and a chart's template write very small and very large fractions differently.
		inJSON, _ := json.Marshal(value.Scalar)
		if string(inJSON) != value.Text || fmt.Sprint(value.Scalar) != value.Text {
			return tree.NewString(value.At, value.Text)
		}
	case tree.Bool:
		if value.IsBoolWord() && kindOf(byDefault) != tree.Bool {
			return tree.NewString(value.At, value.Text)
		}
	}
	return value
}

// kindOf is the kind that a default has, or that a CUE stack declares for it.
func kindOf(byDefault *tree.Node) tree.Kind {
	switch {
	case byDefault == nil:
		return tree.Invalid
	case byDefault.Is(tree.Invalid):
		return byDefault.Awaits
	}
	return byDefault.Kind
}
