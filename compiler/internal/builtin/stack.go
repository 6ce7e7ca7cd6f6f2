package builtin

import (
	"cmp"
	"context"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

func expandStack(_ context.Context, r *resource) {
	own := schema.OtherStack{Name: r.stack.Name, Stage: r.stack.Stage, StateNamespace: r.stack.State.Namespace}
	other := schema.OtherStack{
		Name:           r.spec.Get("stack").Text,
		Stage:          cmp.Or(r.spec.Get("stage").String(), own.Stage),
		StateNamespace: cmp.Or(r.spec.Get("stateNamespace").String(), own.StateNamespace),
	}
	if !r.spec.Get("cluster").Given() {
		r.plan.Cluster = r.stack.State.Cluster
	}
	if other == own && r.plan.Cluster == r.stack.State.Cluster {
		r.report.Add(r.spec.Get("stack"), "a stack cannot read its own outputs", "refer to the resource itself, or name another stage")
	}
	r.plan.Identity, r.plan.Reads, r.meaning = r.plan.Kind, &other, []any{other}
}

// StackOutputs makes the resource that has a stack's own outputs, which are its Spec.
func StackOutputs(in Input, report *tree.Report) schema.Resource {
	r := newResource(in, report)
	r.plan.Kind, r.plan.Identity, r.outputs = "Outputs", "Outputs", map[string]*tree.Node{}
	for _, f := range r.spec.Entries() {
		f.Value.Each(func(n *tree.Node) {
			if shape.HoldsSecret(n) {
				report.Add(n, "an output may not hold a secret, since it is recorded and printed", "give the name of a Secret instead")
			} else if n.Parts != nil && n != f.Value {
				report.Add(n, n.Text+" is known only at apply time, so it cannot go in a list or a map here", "make it an output of its own")
			}
		})
		r.outputs[f.Key.Text] = f.Value
	}
	r.meaning = []any{r.withoutOwnID(r.spec)}
	return r.finish().Plan
}
