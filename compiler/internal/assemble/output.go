package assemble

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/builtin"
	"github.com/alchemy/alchemy/compiler/internal/reference"
	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// output gives another resource's output, and waits for that resource if need be.
func (r *resource) output(p reference.Piece) (*tree.Node, *reference.Miss) {
	return r.outputFor(r, p)
}

// outputFor looks up a reference in the fields of owner: r itself, or a workload whose early output r needs.
func (r *resource) outputFor(owner *resource, p reference.Piece) (*tree.Node, *reference.Miss) {
	from := r.resources[p.Source]
	var expanded *builtin.Expanded
	switch {
	case r.disabled[p.Source]:
		return nil, reference.Disabled(p)
	case from == nil:
		return nil, reference.Unknown(p, "resource", p.Source, slices.Concat(reference.Reserved, r.ids))
	case owner.isMutual(p):
		var missed *reference.Miss
		if expanded, missed = r.earlyOutputs(from, p); missed != nil {
			return nil, missed
		}
	case from.rank >= r.rank:
		// The cycle has been reported.
		return tree.NewInvalid(r.id.At), nil
	default:
		<-from.done
		expanded = from.expanded
	}
	switch {
	case shape.Load().LacksOutput(from.kind, from.written, p.Output) && (expanded == nil || expanded.Outputs[p.Output] == nil):
		names, _ := shape.Load().OutputsOf(from.kind, from.written)
		return nil, reference.Unknown(p, "output", p.Output, names)
	case expanded == nil:
		return tree.NewInvalid(r.id.At), nil
	case expanded.Plan.Reads != nil:
		return reference.Late(p.Text, schema.Part{Kind: schema.PartOutput, Resource: p.Source, Text: p.Output}), nil
	case expanded.Outputs[p.Output] == nil:
		return nil, &reference.Miss{Message: fmt.Sprintf("%s has no value, since %s", p.Text, expanded.Lacking)}
	}
	return expanded.Outputs[p.Output], nil
}

// earlyOutputs works out an output of a workload that may not be compiled yet. It gives nil if
// one of the fields has an error, which that workload reports.
func (r *resource) earlyOutputs(from *resource, p reference.Piece) (*builtin.Expanded, *reference.Miss) {
	known, isStarted := r.early[p.Text]
	if !isStarted {
		r.early[p.Text] = earlyOutput{miss: reference.SelfReference(p)}
		known.expanded, known.miss = r.expandEarly(from, p)
		r.early[p.Text] = known
	}
	return known.expanded, known.miss
}

// earlyOutput is a result of earlyOutputs. Each is worked out once, however often it is used.
type earlyOutput struct {
	expanded *builtin.Expanded
	miss     *reference.Miss
}

func (r *resource) expandEarly(from *resource, p reference.Piece) (*builtin.Expanded, *reference.Miss) {
	var missed *reference.Miss
	values := r.Values.OnTrial()
	values.Output = func(inner reference.Piece) (*tree.Node, *reference.Miss) {
		value, miss := r.outputFor(from, inner)
		missed = cmp.Or(missed, miss)
		return value, miss
	}
	var report tree.Report
	spec := values.Resolve(tree.NewMap(from.id.At, from.earlyFields(p.Output)), &report)
	if spec = from.check(spec.With("kind", tree.NewString(from.id.At, from.kind)), &report); spec.Broken {
		return nil, missed
	}
	return builtin.Early(from.id, spec), nil
}

// stackOutputs compiles the stack's own outputs, once all its resources are done, into a resource with no objects.
func (c *compilation) stackOutputs() (schema.Resource, *tree.Report) {
	r := newResource(c, *c.kinds.Outputs)
	r.rank, r.report.Path = len(c.resources)+1, tree.Path{"outputs"}
	r.plan.DependsOn = slices.Sorted(maps.Keys(r.referred()))
	r.plan.Cluster, r.plan.Namespace = c.Stack.State.Cluster, c.Stack.State.Namespace
	values := r.Values
	values.Output = r.output
	r.setSpec(values.Resolve(r.spec, &r.report))
	return builtin.StackOutputs(builtin.Input{ID: r.id, Spec: r.spec, Plan: r.plan}, &r.report), &r.report
}
