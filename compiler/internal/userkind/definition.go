package userkind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/internal/source/suggest"
	"github.com/alchemy/alchemy/schema"
)

// definition is a kind in a worker.
type definition struct {
	*usercue.Package
	Kind
	value   cue.Value
	input   shape.Input
	partsAt map[string]schema.Position
}

// expand fills a call into the definition, and exports its resources and outputs.
func (d *definition) expand(c call, stack *tree.Node) instance {
	own := d.input.Names(nil)
	input := d.input.Read(tree.NewMap(c.Spec.At, slices.DeleteFunc(slices.Clone(c.Spec.Fields), func(f tree.Field) bool {
		return (f.Key.Text == "kind" || isCommon(f.Key.Text)) && !slices.Contains(own, f.Key.Text)
	})))
	filled := d.value.FillPath(cue.Path{}, d.given(c.ID, input, stack))
	if diags := d.inputDiagnostics(usercue.Field(filled, "input"), c.ID, input); len(diags) > 0 {
		return instance{Diagnostics: diags}
	}
	m := instance{DefinedAt: map[string]schema.Position{}, Inputs: own}
	// An error outside the input, or a condition that cannot be decided, would otherwise leave a part out.
	err := cmp.Or(filled.Err(), filled.Validate())
	sections := map[string]*tree.Node{}
	for _, name := range []string{"resources", "outputs"} {
		if v := usercue.Field(filled, name); err == nil && v.Exists() {
			n, diags := d.Export(v, tree.Path{"#" + d.Name, name}, c.ID.At)
			if len(diags) == 0 && !n.Is(tree.Map) {
				diags = []tree.Diagnostic{{At: d.Where(v, d.At), Message: name + " must be a struct, not " + n.Describe()}}
			}
			sections[name], m.Diagnostics = atUsersLines(n, input), append(m.Diagnostics, diags...)
		}
	}
	m.Diagnostics = append(m.Diagnostics, d.Diagnostics(err, d.At)...)
	for i, f := range m.Diagnostics {
		m.Diagnostics[i] = d.ownDiagnostic(c.ID, f)
	}
	m.Parts, m.Outputs = sections["resources"], sections["outputs"]
	for _, name := range m.Parts.Keys() {
		if _, isKnown := d.partsAt[name]; !isKnown {
			d.partsAt[name] = d.Where(usercue.Field(usercue.Field(usercue.Field(filled, "resources"), name), "kind"), d.At)
		}
		m.DefinedAt[name] = d.partsAt[name]
	}
	return m
}

// given is what Alchemy fills in: the input, and as much of id and stack as the definition declares.
func (d *definition) given(id, input, stack *tree.Node) ast.Expr {
	values := tree.NewMap(id.At, nil).With("input", input)
	if declared(d.value, "id").Exists() {
		values = values.With("id", id)
	}
	if wanted := declared(d.value, "stack"); wanted.Exists() {
		values = values.With("stack", tree.NewMap(id.At, slices.DeleteFunc(slices.Clone(stack.Fields), func(f tree.Field) bool {
			return !wanted.Allows(cue.Str(f.Key.Text))
		})))
	}
	return usercue.Expression(values)
}

// inputDiagnostics puts what CUE has against the input at the user's fields, in the words that Alchemy's own kinds use.
func (d *definition) inputDiagnostics(filled cue.Value, id, input *tree.Node) []tree.Diagnostic {
	err := filled.Validate(cue.Concrete(true))
	if err == nil {
		return nil
	}
	diags := d.Conflicts(filled, d.At)
	isConflict := len(diags) > 0
	if !isConflict {
		diags = d.Diagnostics(err, d.At)
	}
	for i, f := range diags {
		path := f.Path[min(2, len(f.Path)):]
		found, depth := input.Reach(path)
		at, rule := found.Place(), cmp.Or(f.Fix, usercue.RuleAt(f.At))
		if depth == 0 {
			at = id.At
		}
		switch mismatch, fix := d.input.Mismatch(path[:depth], found.Value); {
		case depth < len(path) && !isConflict:
			f.Message, f.Fix, path = fmt.Sprintf("the field %q is required", strings.Join(path[depth:], ".")), rule, path[:depth]
		case depth == len(path) && found.Key != nil && usercue.IsUnknownField(f):
			at, f.Message = found.Key.At, "unknown field"
			f.Fix = cmp.Or(suggest.Hint(found.Key.Text, d.input.Names(path[:depth-1]), "fields here"), "the kind is at "+d.At.String())
		case mismatch != "":
			f.Message, f.Fix = mismatch, cmp.Or(fix, rule)
		default:
			f.Fix = rule
		}
		f.At, f.Path = at, slices.Concat(tree.Path{"resources", id.Text}, path)
		diags[i] = f
	}
	return diags
}

// ownDiagnostic is an error within the definition, shown at the resource that ran into it.
func (d *definition) ownDiagnostic(id *tree.Node, f tree.Diagnostic) tree.Diagnostic {
	if f.At == id.At {
		f.At = d.At
	}
	where := strings.TrimSuffix(d.Name+"."+f.Path[min(1, len(f.Path)):].String(), ".")
	return tree.Diagnostic{At: id.At, Path: tree.Path{"resources", id.Text}, Message: "in the kind " + where + ": " + f.Message, Fix: "see " + f.At.String()}
}
