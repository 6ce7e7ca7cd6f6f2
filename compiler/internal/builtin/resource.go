package builtin

import (
	"github.com/alchemy/alchemy/compiler/internal/reference"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/kustomize"
	"github.com/alchemy/alchemy/schema"
)

// resource is one resource while it is expanded.
type resource struct {
	id, spec *tree.Node
	report   *tree.Report
	stack    schema.Stack
	dir      string
	progress func(string)
	sources  Sources
	tracing  bool

	plan     schema.Resource
	outputs  map[string]*tree.Node
	lacking  string
	origins  [][]any
	inflated []kustomize.InflatedChart
	// meaning is what the fingerprint covers of the objects, the chart and the image.
	meaning []any
}

func newResource(in Input, report *tree.Report) *resource {
	return &resource{id: in.ID, spec: in.Spec, plan: in.Plan, report: report, stack: in.Stack, dir: in.Stack.Dir, progress: in.Progress, sources: in.Sources, tracing: in.Tracing}
}

// text is a string that the compiler worked out.
func (r *resource) text(text string) *tree.Node { return tree.NewString(r.id.At, text) }

// lateOutput is a late output of the resource itself.
func (r *resource) lateOutput(name string, parts ...schema.Part) *tree.Node {
	return reference.Late("${"+r.plan.ID+"."+name+"}", parts...)
}

// fail reports another package's error: in the file that it names, or else at the field.
func (r *resource) fail(field *tree.Node, err error) {
	r.report.Diagnostics = append(r.report.Diagnostics, tree.DiagnosticsOf(err, field.At, r.report.PathOf(field))...)
}
