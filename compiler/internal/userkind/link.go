package userkind

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/reference"
	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// link rewrites what a resource says of the resources of users' kinds, in terms of their parts.
func (x *expander) link(e *entry) Resource {
	r := Resource{ID: e.id, Spec: e.spec}
	if len(x.catalog.Kinds) == 0 {
		return r
	}
	for outer := e.within; outer != nil; outer = outer.within {
		r.PartOf = slices.Compact(slices.Insert(r.PartOf, 0, outer.id.Text))
	}
	if e.within != nil {
		r.KindNote = fmt.Sprintf("the kind %s makes this, at %s", e.within.kind(), e.definedAt)
	}
	if !e.spec.Is(tree.Map) || x.early(e.spec.Get("enabled")).False() {
		return r
	}
	l := linker{expander: x, from: e, report: e.report()}
	r.Spec = l.withParts(l.rewrite(e.spec))
	r.Implied, x.Diagnostics = l.implied, append(x.Diagnostics, l.report.Diagnostics...)
	return r
}

// linkOutputs is link for the stack's own outputs.
func (x *expander) linkOutputs(f tree.Field) *Resource {
	l := linker{expander: x, from: &entry{}, report: &tree.Report{Path: tree.Path{"outputs"}, Root: f.Value}}
	r := &Resource{ID: tree.NewString(f.Key.At, schema.OutputsID), Spec: l.rewrite(f.Value)}
	r.Implied, x.Diagnostics = l.implied, append(x.Diagnostics, l.report.Diagnostics...)
	return r
}

type linker struct {
	*expander
	from    *entry
	report  *tree.Report
	implied []*tree.Node
}

// named is what an id means to a resource. Within a kind, its own id means its main part.
func (x *expander) named(id string, from *entry) *entry {
	e := x.byID[id]
	for e != nil && e.holds(from) && e.main() != nil {
		e = e.main()
	}
	return e
}

func (e *entry) holds(inner *entry) bool {
	return inner.within != nil && (inner.within == e || e.holds(inner.within))
}

func (e *entry) main() *entry {
	if i := slices.IndexFunc(e.parts, func(part *entry) bool { return part.id == e.id }); i >= 0 {
		return e.parts[i]
	}
	return nil
}

// withParts puts every part in dependsOn where it names a resource of a user's kind.
func (l *linker) withParts(spec *tree.Node) *tree.Node {
	written := l.early(spec.Get("dependsOn"))
	if !written.Is(tree.List) || written.Broken {
		return spec
	}
	var ids []*tree.Node
	for _, id := range written.Items {
		e := l.named(id.Text, l.from)
		if e == nil || !e.isExpanded {
			ids = append(ids, id)
			continue
		}
		for _, leaf := range e.leaves() {
			ids = append(ids, tree.NewString(id.At, leaf.id.Text))
		}
	}
	return spec.With("dependsOn", tree.NewList(written.At, ids))
}

// rewrite puts a kind's outputs in place of the references to them.
func (l *linker) rewrite(n *tree.Node) *tree.Node {
	return n.Rewrite(func(scalar *tree.Node) *tree.Node {
		if !slices.ContainsFunc(reference.Split(scalar.Text), func(p reference.Piece) bool { return l.isOfKind(p, l.from) }) {
			return scalar
		}
		var sources []*entry
		linked := l.scope(l.from, &sources, func(value *tree.Node) *tree.Node { return value.Moved(scalar.At) }).Prefill(scalar, l.report)
		// An output that refers to nothing still puts its resource first.
		for _, e := range distinct(sources) {
			if !e.holds(l.from) {
				for _, leaf := range cmp.Or(e.main(), e).leaves() {
					l.implied = append(l.implied, tree.NewString(scalar.At, "${"+leaf.id.Text+".name}"))
				}
			}
		}
		return linked
	})
}

func distinct(entries []*entry) []*entry {
	seen := make(map[*entry]bool, len(entries))
	return slices.DeleteFunc(entries, func(e *entry) bool {
		again := seen[e]
		seen[e] = true
		return again
	})
}

func (x *expander) isOfKind(p reference.Piece, from *entry) bool {
	e := x.named(p.Source, from)
	return p.IsOutput() && e != nil && e.isExpanded
}

// scope looks outputs up for a value that from has, and passes each through place. It adds to sources the resources that they came from.
func (x *expander) scope(from *entry, sources *[]*entry, place func(*tree.Node) *tree.Node) reference.Scope {
	return x.settings.Values.Keeping(func(p reference.Piece) (*tree.Node, *reference.Miss) {
		if !x.isOfKind(p, from) {
			return reference.Kept(p), nil
		}
		var names []string
		e := x.named(p.Source, from)
		if e.isDisabled {
			return nil, reference.Disabled(p)
		}
		for ; e != nil && e.isExpanded; e = e.main() {
			if output := e.outputs.Get(p.Output); output != nil {
				resolved := x.output(e, output, p)
				if resolved.miss != nil {
					return nil, resolved.miss
				}
				*sources = append(*sources, resolved.sources...)
				return place(resolved.value), nil
			}
			names = append(names, e.outputs.Keys()...)
		}
		if e != nil && !shape.Load().LacksOutput(e.kind(), e.spec, p.Output) {
			return reference.Kept(p), nil
		} else if e != nil {
			names = append(names, shape.Load().Outputs[e.kind()]...)
		}
		return nil, reference.Unknown(p, "output", p.Output, slices.Compact(slices.Sorted(slices.Values(names))))
	})
}

// resolvedOutput is an output of a user's kind, with the outputs that it uses filled in.
type resolvedOutput struct {
	value *tree.Node
	miss  *reference.Miss
	// sources are the resources whose outputs went into it, and left no reference behind.
	sources []*entry
}

// output works out one of the outputs of e, as seen from within its kind. Each is worked out once, however often it is used.
func (x *expander) output(e *entry, output *tree.Node, p reference.Piece) resolvedOutput {
	if known, isStarted := x.outputs[output]; isStarted {
		return known
	}
	x.outputs[output] = resolvedOutput{miss: reference.SelfReference(p)}
	var r resolvedOutput
	var report tree.Report
	r.value = x.scope(&entry{within: e}, &r.sources, func(value *tree.Node) *tree.Node { return value }).Resolve(output, &report)
	if len(report.Diagnostics) > 0 {
		r.miss = &reference.Miss{Message: report.Diagnostics[0].Message, Fix: fmt.Sprintf("it is in the output %s of the kind %s", p.Output, e.kind())}
	}
	if r.sources = distinct(r.sources); r.value.Parts == nil {
		r.sources = append(r.sources, e)
	}
	x.outputs[output] = r
	return r
}
