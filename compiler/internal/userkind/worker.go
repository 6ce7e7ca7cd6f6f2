package userkind

import (
	"context"
	"errors"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/internal/source/limit"
	"github.com/alchemy/alchemy/schema"
)

// question asks a worker for a package's kinds, and for what the calls expand to.
type question struct {
	Package     usercue.Address
	WithSchemas bool
	// Stack holds the stack's name, stage and namespace.
	Stack *tree.Node
	Calls []call
}

// call is one resource of a user's kind, with its params filled in.
type call struct{ ID, Spec *tree.Node }

type answer struct {
	Kinds       []Kind
	Files       []string
	Diagnostics []tree.Diagnostic
	Instances   []instance
}

// instance is what a kind expands to for one call. Every position in it is in the user's own file.
type instance struct {
	// Inputs names the fields that the kind declares.
	Inputs         []string
	Parts, Outputs *tree.Node
	// DefinedAt is where the kind has each part.
	DefinedAt   map[string]schema.Position
	Diagnostics []tree.Diagnostic
}

// newBudget bounds what all of a stage's kinds expand to. More would not fit in a saved plan.
func newBudget() *tree.Budget { return &tree.Budget{MaxSize: schema.MaxPlanSize} }

func (m instance) spend(budget *tree.Budget) {
	budget.Spend(m.Parts)
	budget.Spend(m.Outputs)
}

func pastBudget(kinds usercue.Address, budget *tree.Budget) []tree.Diagnostic {
	return []tree.Diagnostic{{At: kinds.At, Message: "kinds expand the stack past " + budget.Passed()}}
}

var job = limit.NewJob("cue-kinds", evaluate)

func init() { job.Serve() }

func ask(ctx context.Context, q question) answer {
	a, err := job.Run(ctx, q, nil)
	if err != nil {
		return answer{Diagnostics: usercue.Failure(q.Package.At, err)}
	}
	return a
}

func evaluate(q question, _ limit.Ask) (answer, error) {
	p, value, diags := q.Package.Value()
	if len(diags) > 0 {
		return answer{Diagnostics: diags}, nil
	}
	a := answer{Files: p.Files()}
	definitions := map[string]*definition{}
	fields, err := value.Fields(cue.Definitions(true))
	for err == nil && fields.Next() {
		v, name := fields.Value(), strings.TrimPrefix(fields.Selector().String(), "#")
		input := declared(v, "input")
		if !fields.Selector().IsDefinition() || !input.Exists() || !hasResources(v) {
			continue
		}
		kind := Kind{Name: name, At: p.Where(v, q.Package.At)}
		d := &definition{Package: p, Kind: kind, value: v, input: shape.NewInput(input), partsAt: map[string]schema.Position{}}
		if q.WithSchemas {
			kind.Schema = d.input.JSONSchema()
		}
		a.Kinds, definitions[name] = append(a.Kinds, kind), d
	}
	budget := newBudget()
	for _, c := range q.Calls {
		d := definitions[c.Spec.Get("kind").Text]
		if d == nil {
			return answer{}, errors.New("its files changed while they were read")
		}
		m := d.expand(c, q.Stack)
		// Values that share their parts are small here, and would be written out in full for the caller.
		if m.spend(budget); budget.Passed() != "" {
			return answer{Diagnostics: pastBudget(q.Package, budget)}, nil
		}
		a.Instances = append(a.Instances, m)
	}
	return a, nil
}

// declared is a struct's field, even if that is optional or required.
func declared(v cue.Value, name string) cue.Value {
	return v.LookupPath(cue.MakePath(cue.Str(name).Optional()))
}

// hasResources also finds a field that is there only for some inputs.
func hasResources(v cue.Value) bool {
	found := declared(v, "resources").Exists()
	if syntax := v.Source(); !found && syntax != nil {
		ast.Walk(syntax, func(n ast.Node) bool {
			field, isField := n.(*ast.Field)
			if isField {
				name, _, _ := ast.LabelName(field.Label)
				found = found || name == "resources"
			}
			return !isField || n == syntax
		}, nil)
	}
	return found
}
