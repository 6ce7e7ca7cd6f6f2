package compiler

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// kind is what the compiler adds to a kind's definition in the schema.
type kind struct {
	// check holds the rules between fields. It runs even if some field has a fault.
	check func(*resource)
	// expand sets the resource's identity, objects and outputs.
	expand func(context.Context, *resource)
	// fewest is the least number of objects that a resource makes, as written.
	fewest func(spec *tree.Node) int
}

var kinds = map[string]kind{
	"Deployment":  {checkDeployment, expandDeployment, deploymentObjects},
	"Job":         {checkJob, expandJob, func(*tree.Node) int { return 2 }},
	"Manifest":    {expand: expandManifest, fewest: func(*tree.Node) int { return 1 }},
	"ManifestSet": {expand: expandManifestSet},
	"HelmChart":   {expand: expandChart},
}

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
	// outputs is nil if the resource has a fault. lacking says why it has fewer than its kind.
	outputs map[string]*tree.Node
	lacking string
	// meaning is what the fingerprint covers of the objects, the chart and the image.
	meaning []any
	// origins holds, when tracing, the drafts that each object was made from.
	origins [][]any
}

func newResource(c *compilation, f tree.Field) *resource {
	return &resource{
		compilation: c, id: f.Key, spec: f.Value, done: make(chan struct{}),
		report: tree.Report{Path: tree.Path{"resources", f.Key.Text}, Root: f.Value},
		plan:   schema.Resource{ID: f.Key.Text, Source: f.Key.At},
	}
}

func (r *resource) compile(ctx context.Context) {
	values := r.values
	values.output = r.output
	r.setSpec(values.resolve(r.spec, &r.report))
	if !r.checkKind() {
		return
	}
	checker := shape.Checker{Report: &r.report, Inherited: map[string]*tree.Node{
		"id": r.id, "namespace": r.root.Get("namespace"), "cluster": r.root.Get("cluster"),
	}}
	r.setSpec(checker.Check(shape.Load().Kinds[r.plan.Kind], r.id, r.spec))
	r.checkDependsOn()
	r.readCommon()
	k := kinds[r.plan.Kind]
	before := len(r.report.Faults)
	if k.check != nil {
		k.check(r)
	}
	if r.spec.Broken || r.root.Get("namespace").IsBroken() || len(r.report.Faults) > before {
		return
	}
	if k.expand(ctx, r); len(r.report.Faults) > before {
		r.outputs = nil
		return
	}
	r.finish()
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
	r.plan.Cluster = connection(r.spec.Get("cluster"), &r.report)
	r.plan.Retain = r.spec.Get("retain").True()
	if wait := r.spec.Get("wait"); wait.True() || wait.Is(tree.Map) {
		r.plan.Wait = &schema.Wait{Condition: wait.Get("condition").String()}
	}
	r.plan.Namespace = r.root.Get("namespace").String()
	if own := r.spec.Get("namespace"); own != nil {
		r.plan.Namespace = own.Text
	}
}

func (r *resource) finish() {
	r.plan.Outputs = make(map[string]schema.Output, len(r.outputs))
	for name, value := range r.outputs {
		output := schema.Output{Parts: value.Parts}
		if value.Parts == nil {
			// A string or a whole number always encodes.
			output.Value, _ = json.Marshal(tree.Plain(value, tree.AsWritten))
		}
		r.plan.Outputs[name] = output
	}
	r.plan.Fingerprint = r.fingerprint()
	if r.meaning = nil; !r.tracing {
		r.setSpec(nil)
	}
}

// text is a string that the compiler worked out.
func (r *resource) text(text string) *tree.Node { return tree.NewString(r.id.At, text) }

// own is a late output of the resource itself.
func (r *resource) own(name string, parts ...schema.Part) *tree.Node {
	return late("${"+r.plan.ID+"."+name+"}", parts...)
}

// localPath is where a path in the stack leads.
func localPath(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, filepath.FromSlash(name))
}

// fail reports another package's error: in the file that it names, or else at the field.
func (r *resource) fail(field *tree.Node, err error) {
	r.report.Faults = append(r.report.Faults, placeError(err, field.At, r.report.PathOf(field))...)
}
