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

// question asks a worker for a policy's rules, and which of them the subjects violate.
type question struct {
	Policy schema.Policy
	// Load, if set, is where to read the policy's packages from.
	Load     *usercue.Address
	Subjects []subject
}

// subject is one object.
type subject struct {
	Kind string
	// Body is JSON, which is decoded only if some rule may match the kind.
	Body   []byte
	Exempt []string
	// Unknown values are those that LateValues point at, and strings that contain Placeholder.
	LateValues  []string
	Placeholder string
}

type answer struct {
	Rules       map[string]schema.Position
	Diagnostics []tree.Diagnostic
	Violations  []violation
	// Packages and Files are what Load led to.
	Packages []schema.CUEPackage
	Files    []string
}

type violation struct {
	Subject       int
	Rule, Message string
	// At is the rule's position.
	At        schema.Position
	IsWarning bool
	// Reasons has an entry for each offending field.
	Reasons []tree.Diagnostic
}

var job = limit.NewJob("cue-policies", evaluate)

func init() { job.Serve() }

func ask(ctx context.Context, q question) answer {
	a, err := job.Run(ctx, q, nil)
	if err != nil {
		return answer{Diagnostics: usercue.Failure(q.Policy.Source, err)}
	}
	return a
}

func evaluate(q question, _ limit.Ask) (a answer, err error) {
	if q.Load != nil {
		loaded, diags := q.Load.Load()
		if len(diags) > 0 {
			return answer{Diagnostics: diags}, nil
		}
		if a.Packages, err = loaded.Snapshot(); err != nil {
			return a, err
		}
		q.Policy.Packages, a.Files = a.Packages, loaded.Files()
	}
	// Rules always come from the snapshot, so a saved plan checks exactly what its stack would.
	p, value, diags := usercue.SnapshotValue(q.Policy.Packages, q.Policy.Source, openStructs)
	if len(diags) > 0 {
		return answer{Files: a.Files, Diagnostics: diags}, nil
	}
	rules, diags := readRules(p, value, q.Policy.Source)
	a.Rules, a.Diagnostics = map[string]schema.Position{}, diags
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
				a.Violations = append(a.Violations, violation{i, r.name, r.message, r.at, r.isWarning, reasons})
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
		if late[n] || s.Placeholder != "" && n.Is(tree.String) && strings.Contains(n.Text, s.Placeholder) {
			return reference.Late(n.Text, reference.TextPart(n.Text))
		}
		return n
	})
	return data{p, root, evaluator.BuildExpr(usercue.Expression(root))}, nil
}

// withoutNulls drops the fields with nothing after them, as the API server does.
func withoutNulls(n *tree.Node) *tree.Node {
	switch n.Kind {
	case tree.List:
		items := make([]*tree.Node, len(n.Items))
		for i, item := range n.Items {
			items[i] = withoutNulls(item)
		}
		return tree.NewList(n.At, items)
	case tree.Map:
		var fields []tree.Field
		for _, f := range n.Fields {
			if !f.Value.Is(tree.Null) {
				fields = append(fields, tree.Field{Key: f.Key, Value: withoutNulls(f.Value)})
			}
		}
		return tree.NewMap(n.At, fields)
	}
	return n
}
