package assemble

import (
	"context"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/builtin"
	"github.com/alchemy/alchemy/compiler/internal/rules"
	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/userkind"
	"github.com/alchemy/alchemy/internal/source/suggest"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// resource is one entry of a stack while it is compiled.
type resource struct {
	*compilation
	// written never changes. spec is it with its references filled in, and then checked.
	id, written, spec *tree.Node
	kind              string
	report            tree.Report
	// referring holds all the references that put another resource first.
	referring *tree.Node
	// kindNote is set for a part of a user's kind.
	kindNote string
	// mutualGroup is the same for workloads that use each other's early outputs.
	mutualGroup *resource
	// early holds the early outputs that it has needed, by reference.
	early map[string]earlyOutput
	// rank counts from 1 in graph order. done is closed once the outputs are final.
	rank int
	done chan struct{}
	// counted is how many of its objects count against the limit before it is compiled.
	counted int

	plan schema.Resource
	// expanded is nil if the resource has an error.
	expanded *builtin.Expanded
	// final is what the stack's own CUE validates, or nil.
	final *tree.Node
}

func newResource(c *compilation, e userkind.Resource) *resource {
	return &resource{
		compilation: c, id: e.ID, written: e.Spec, spec: e.Spec, kindNote: e.KindNote, done: make(chan struct{}),
		early:     map[string]earlyOutput{},
		kind:      c.Values.Early(e.Spec.Get("kind")).String(),
		referring: tree.NewList(e.ID.At, append(e.Implied, e.Spec)),
		report:    tree.Report{Path: tree.Path{"resources", e.ID.Text}, Root: e.Spec},
		plan:      schema.Resource{ID: e.ID.Text, Source: e.ID.At, PartOf: e.PartOf},
	}
}

// diags says of a part's error, if it is in no field of the user's, where the kind makes the part.
func (r *resource) diags() []tree.Diagnostic {
	for i, f := range r.report.Diagnostics {
		if r.kindNote != "" && f.At == r.id.At {
			r.report.Diagnostics[i].Fix = strings.TrimSpace(f.Fix + " (" + r.kindNote + ")")
		}
	}
	return r.report.Diagnostics
}

func (r *resource) compile(ctx context.Context) {
	values := r.Values
	values.Output = r.output
	r.setSpec(values.Resolve(r.spec, &r.report))
	if !r.checkKind() {
		return
	}
	resolved := r.spec
	r.setSpec(r.check(resolved, &r.report))
	if r.Validator != nil && !r.spec.Broken && r.plan.PartOf == nil {
		r.final = withDefaults(resolved, r.spec)
	}
	r.checkDependsOn()
	r.readCommon()
	in := builtin.Input{ID: r.id, Spec: r.spec, Plan: r.plan, Stack: r.Stack, Progress: r.options.Progress, Sources: r.options.Sources, Tracing: r.options.Tracing}
	before := len(r.report.Diagnostics)
	shape.Load().Validators[r.plan.Kind].Check(r.id, r.spec, &r.report)
	builtin.Check(in, &r.report)
	ownRules := rules.Read(r.spec, &r.report)
	if r.spec.Broken || r.Root.Get("namespace").IsBroken() || len(r.report.Diagnostics) > before {
		return
	}
	if r.expanded = builtin.Expand(ctx, in, &r.report); r.expanded != nil {
		r.plan = r.expanded.Plan
		ownRules.AddTo(&r.plan, r.stackRules, &r.report)
	}
	if !r.options.Tracing {
		r.setSpec(nil)
	}
}

// check goes over the fields one by one, and fills in their defaults.
func (r *resource) check(spec *tree.Node, report *tree.Report) *tree.Node {
	inherited := map[string]*tree.Node{"id": r.id, "namespace": r.Root.Get("namespace"), "cluster": r.Root.Get("cluster")}
	path := func(n *tree.Node) *tree.Node {
		n = r.Files.FromStack(n)
		if err := r.options.Sources.Root.Check(userfile.Path(r.Stack.Dir, n.Text)); err != nil && n.Is(tree.String) {
			return report.Add(n, err.Error(), "")
		}
		return n
	}
	return shape.Checker{Report: report, Inherited: inherited, Path: path}.Check(shape.Load().Kinds[spec.Get("kind").Text], r.id, spec)
}

func (r *resource) setSpec(spec *tree.Node) { r.spec, r.report.Root = spec, spec }

func (r *resource) checkKind() bool {
	names := slices.Concat(shape.Load().KindNames, r.kinds.Kinds)
	switch name := r.spec.Get("kind"); {
	case r.spec.Is(tree.Invalid) || name.Is(tree.Invalid):
	case !r.spec.Is(tree.Map):
		r.report.Add(r.id, "a resource is a map with a kind, not "+r.spec.Describe(), "check the indentation of the lines below")
	case name == nil:
		r.report.Add(r.id, `the field "kind" is required`, suggest.List(names, "kinds"))
	case shape.Load().Kinds[name.Text] != nil:
		r.plan.Kind = name.Text
	case suggest.Nearest(name.Text, names) != "":
		r.report.Add(name, "unknown kind "+name.Describe(), suggest.DidYouMean(name.Text, names))
	default:
		r.report.Add(name, "unknown kind "+name.Describe(), suggest.List(names, "kinds")+"; any other object goes under manifest, in a Manifest")
	}
	return r.plan.Kind != ""
}

func (r *resource) readCommon() {
	r.plan.Cluster = settings.Connection(r.spec.Get("cluster"), &r.report)
	r.plan.Retain, r.plan.Protect = r.spec.Get("retain").True(), r.spec.Get("protect").True()
	if wait := r.spec.Get("wait"); wait.True() || wait.Is(tree.Map) {
		r.plan.Wait = &schema.Wait{Condition: wait.Get("condition").String()}
	}
	for _, rule := range r.spec.Get("exempt").Elements() {
		r.plan.Exempt = slices.Compact(slices.Sorted(slices.Values(append(r.plan.Exempt, rule.Text))))
	}
	r.plan.Namespace = r.Root.Get("namespace").String()
	if own := r.spec.Get("namespace"); own != nil {
		r.plan.Namespace = own.Text
	}
}
