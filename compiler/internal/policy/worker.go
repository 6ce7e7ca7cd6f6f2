package policy

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"

	"github.com/alchemy/alchemy/compiler/internal/reference"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/limit"
	"github.com/alchemy/alchemy/schema"
)

// question asks a worker for a package's rules, and which of them the subjects break.
type question struct {
	Package  usercue.Address
	Subjects []subject
}

// subject is one object.
type subject struct {
	Kind string
	// Body is JSON, which is read only if some rule may choose the kind.
	Body   []byte
	Exempt []string
	// LateValues point at the late values. In a chart's object they are known only by their look.
	LateValues     []string
	IsRenderedLate bool
}

type answer struct {
	Rules       map[string]schema.Position
	Files       []string
	Diagnostics []tree.Diagnostic
	Breaches    []breach
}

type breach struct {
	Subject       int
	Rule, Message string
	IsWarning     bool
	// Reasons has a line for each field at fault.
	Reasons []string
}

var job = limit.NewJob("cue-policies", evaluate)

func init() { job.Serve() }

func ask(ctx context.Context, q question) answer {
	a, err := job.Run(ctx, q, nil)
	if err != nil {
		return answer{Diagnostics: q.Package.Failure(err)}
	}
	return a
}

func evaluate(q question, _ limit.Ask) (answer, error) {
	p, value, diags := q.Package.Value(openStructs)
	if len(diags) > 0 {
		return answer{Diagnostics: diags}, nil
	}
	rules, diags := readRules(p, value, q.Package.At)
	a := answer{Rules: map[string]schema.Position{}, Files: p.Files(), Diagnostics: diags}
	for _, r := range rules {
		a.Rules[r.name] = r.at
	}
	evaluator := cuecontext.New()
	for i, s := range q.Subjects {
		read := sync.OnceValues(func() (data, error) { return s.read(p, evaluator) })
		for _, r := range rules {
			if slices.Contains(s.Exempt, r.name) || !r.mayChoose(s.Kind) {
				continue
			}
			body, err := read()
			if err != nil {
				return answer{}, err
			}
			if !r.isByKind && len(body.against(r.match)) > 0 {
				continue
			}
			if reasons := body.against(r.require); len(reasons) > 0 {
				a.Breaches = append(a.Breaches, breach{i, r.name, r.message, r.isWarning, reasons})
			}
		}
	}
	return a, nil
}

// read decodes the body, and marks its late values.
func (s subject) read(p *usercue.Package, evaluator *cue.Context) (data, error) {
	root, diags := tree.ParseJSON("", s.Body)
	if len(diags) > 0 {
		return data{}, tree.Diagnostics(diags)
	}
	late := map[*tree.Node]bool{}
	for _, pointer := range s.LateValues {
		value := root
		for _, step := range object.PointerSteps(pointer) {
			if i, err := strconv.Atoi(step); err == nil && value.Is(tree.List) {
				step = tree.Index(i)
			}
			found, _ := value.Reach(tree.Path{step})
			value = found.Value
		}
		late[value] = true
	}
	root = withoutNulls(root).Rewrite(func(n *tree.Node) *tree.Node {
		if late[n] || s.IsRenderedLate && strings.Contains(n.Text, "${") {
			return reference.Late(n.Text, reference.TextPart(n.Text))
		}
		return n
	})
	return data{p, root, evaluator.BuildExpr(usercue.Expression(root))}, nil
}

// withoutNulls drops the fields with nothing after them, as the API server does.
func withoutNulls(n *tree.Node) *tree.Node {
	for i, item := range n.Items {
		n.Items[i] = withoutNulls(item)
	}
	n.Fields = slices.DeleteFunc(n.Fields, func(f tree.Field) bool { return withoutNulls(f.Value).Is(tree.Null) })
	return n
}
