package assemble

import (
	"context"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/builtin"
	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// resource is one entry of a stack while it is compiled.
type resource struct {
	*compilation
	id, spec *tree.Node
	report   tree.Report
	// place counts from 1 in graph order. done is closed once the outputs are final.
	place int
	done  chan struct{}
	// counted is how many of its objects count against the limit before it is compiled.
	counted int

	plan schema.Resource
	// expanded is nil if the resource has a fault.
	expanded *builtin.Expanded
}

func newResource(c *compilation, f tree.Field) *resource {
	return &resource{
		compilation: c, id: f.Key, spec: f.Value, done: make(chan struct{}),
		report: tree.Report{Path: tree.Path{"resources", f.Key.Text}, Root: f.Value},
		plan:   schema.Resource{ID: f.Key.Text, Source: f.Key.At},
	}
}

func (r *resource) compile(ctx context.Context) {
	values := r.Values
	values.Output = r.output
	r.setSpec(values.Resolve(r.spec, &r.report))
	if !r.checkKind() {
		return
	}
	checker := shape.Checker{Report: &r.report, Inherited: map[string]*tree.Node{
		"id": r.id, "namespace": r.Root.Get("namespace"), "cluster": r.Root.Get("cluster"),
	}}
	r.setSpec(checker.Check(shape.Load().Kinds[r.plan.Kind], r.id, r.spec))
	r.checkDependsOn()
	r.readCommon()
	in := builtin.Input{ID: r.id, Spec: r.spec, Plan: r.plan, Dir: r.Stack.Dir, Progress: r.options.Progress, Tracing: r.options.Tracing}
	before := len(r.report.Faults)
	builtin.Check(in, &r.report)
	if r.spec.Broken || r.Root.Get("namespace").IsBroken() || len(r.report.Faults) > before {
		return
	}
	if r.expanded = builtin.Expand(ctx, in, &r.report); r.expanded != nil {
		r.plan = r.expanded.Plan
	}
	if !r.options.Tracing {
		r.setSpec(nil)
	}
}

func (r *resource) setSpec(spec *tree.Node) { r.spec, r.report.Root = spec, spec }

func (r *resource) checkKind() bool {
	names := shape.Load().KindNames
	switch name := r.spec.Get("kind"); {
	case r.spec.Is(tree.Invalid) || name.Is(tree.Invalid):
	case !r.spec.Is(tree.Map):
		r.report.Add(r.id, "a resource is a map with a kind, not "+r.spec.Describe(), "check the indentation of the lines below")
	case name == nil:
		r.report.Add(r.id, `the field "kind" is required`, tree.Suggest("", names, "kinds"))
	case slices.Contains(names, name.Text):
		r.plan.Kind = name.Text
	case tree.Nearest(name.Text, names) != "":
		r.report.Add(name, "unknown kind "+name.Describe(), tree.Suggest(name.Text, names, "kinds"))
	default:
		r.report.Add(name, "unknown kind "+name.Describe(), tree.Suggest("", names, "kinds")+"; any other object goes under manifest, in a Manifest")
	}
	return r.plan.Kind != ""
}

func (r *resource) readCommon() {
	r.plan.Cluster = settings.Connection(r.spec.Get("cluster"), &r.report)
	r.plan.Retain = r.spec.Get("retain").True()
	if wait := r.spec.Get("wait"); wait.True() || wait.Is(tree.Map) {
		r.plan.Wait = &schema.Wait{Condition: wait.Get("condition").String()}
	}
	r.plan.Namespace = r.Root.Get("namespace").String()
	if own := r.spec.Get("namespace"); own != nil {
		r.plan.Namespace = own.Text
	}
}
