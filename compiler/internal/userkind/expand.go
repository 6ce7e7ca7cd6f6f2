package userkind

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/layout"
	"github.com/alchemy/alchemy/compiler/internal/reference"
	"github.com/alchemy/alchemy/compiler/internal/rules"
	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// mainPart takes its resource's id.
const mainPart = "main"

// Resource is one of Alchemy's own kinds: written in the stack, or a part.
type Resource struct {
	ID, Spec *tree.Node
	// PartOf holds the ids of the resources that it is a part of, the outermost first.
	PartOf []string
	// KindNote says where its kind has the part.
	KindNote string
	// Implied are references that only put another resource first.
	Implied []*tree.Node
}

// Expansion is a stage's resources, with each of a user's kind replaced by its parts.
type Expansion struct {
	Resources []Resource
	// Outputs has the stack's own as its Spec. It is nil if there are none.
	Outputs *Resource
	// Uses are the stack's enabled resources of users' kinds, with their params filled in.
	Uses []tree.Field
	// Kinds names the users' kinds, and Files is what they were read from.
	Kinds, Files []string
	Diagnostics  []tree.Diagnostic
}

// entry is a resource of any kind.
type entry struct {
	id, spec *tree.Node
	// within is the resource that it is a part of, or nil, and definedAt is where that one's kind has it.
	within    *entry
	definedAt schema.Position
	// These are set once it has been expanded.
	isExpanded bool
	parts      []*entry
	outputs    *tree.Node
	isDisabled bool
}

func (e *entry) kind() string { return e.spec.Get("kind").String() }

func (e *entry) report() *tree.Report {
	return &tree.Report{Path: tree.Path{"resources", e.id.Text}, Root: e.spec}
}

type expander struct {
	Expansion
	settings *settings.Settings
	catalog  Catalog
	// byID holds the outermost entry with each id.
	byID map[string]*entry
	// outputs holds the kinds' outputs that have been worked out.
	outputs map[*tree.Node]resolvedOutput
	// budget counts all that the kinds expand to.
	budget *tree.Budget
	// isFull is set once there are too many parts. No more are then evaluated.
	isFull bool
}

// Expand expands the resources of users' kinds, a level at a time. One with an error stays as an Invalid resource.
func Expand(ctx context.Context, s *settings.Settings) Expansion {
	x := &expander{settings: s, catalog: Read(ctx, s.Stack.Dir, s.Root.Get("kinds"), false), byID: map[string]*entry{}}
	x.outputs, x.budget = map[*tree.Node]resolvedOutput{}, newBudget()
	x.Kinds, x.Files, x.Diagnostics = slices.Sorted(maps.Keys(x.catalog.Kinds)), x.catalog.Files, x.catalog.Diagnostics
	var written []*entry
	for _, f := range s.Root.Get("resources").Entries() {
		e := &entry{id: f.Key, spec: f.Value}
		written, x.byID[f.Key.Text] = append(written, e), e
	}
	for level := written; s.Root.Get("kinds") != nil && len(level) > 0; {
		level = x.expand(ctx, level)
	}
	for _, e := range written {
		if e.isExpanded && !e.isDisabled {
			x.Uses = append(x.Uses, tree.Field{Key: e.id, Value: e.spec})
		}
		for _, leaf := range e.leaves() {
			x.Resources = append(x.Resources, x.link(leaf))
		}
	}
	if f := s.Root.Field("outputs"); len(f.Value.Entries()) > 0 {
		x.Outputs = x.linkOutputs(f)
	}
	return x.Expansion
}

// expand returns the parts of the entries that are of users' kinds.
func (x *expander) expand(ctx context.Context, level []*entry) (parts []*entry) {
	byKind := map[string][]*entry{}
	for _, e := range level {
		if x.prepare(e) {
			byKind[e.kind()] = append(byKind[e.kind()], e)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byKind)) {
		results := usercue.InBatches(byKind[name], func(batch []*entry) []instance { return x.evaluate(ctx, x.catalog.Kinds[name], batch) })
		for i, e := range byKind[name] {
			if m := results[i]; len(m.Diagnostics) > 0 {
				x.fail(e, m.Diagnostics...)
			} else if len(x.byID)+len(m.DefinedAt) > userfile.MaxObjects {
				x.isFull = true
				x.fail(e, tree.Diagnostic{At: x.catalog.Kinds[name].At, Message: layout.TooManyObjects})
			} else {
				x.addParts(e, m)
				parts = append(parts, e.parts...)
			}
		}
	}
	return parts
}

// prepare fills in the params of a resource of a user's kind, and reports whether it is one that can be evaluated.
func (x *expander) prepare(e *entry) bool {
	values := x.settings.Values.Keeping(func(p reference.Piece) (*tree.Node, *reference.Miss) { return reference.Kept(p), nil })
	name := x.early(e.spec.Get("kind")).String()
	if _, isUsers := x.catalog.Kinds[name]; !isUsers {
		// Its kind may be in the package that has an error.
		if isUnsure := len(x.catalog.Diagnostics) > 0 || x.settings.Root.Get("kinds").Broken; isUnsure && name != "" && shape.Load().Kinds[name] == nil {
			x.fail(e)
		}
		return false
	}
	e.isDisabled = x.early(e.spec.Get("enabled")).False()
	if x.isFull {
		x.fail(e)
		return false
	}
	report := e.report()
	e.spec = values.Prefill(e.spec, report)
	if e.spec.Broken || x.stack().Broken {
		x.fail(e, report.Diagnostics...)
		return false
	}
	kinds := []string{name}
	for outer := e.within; outer != nil; outer = outer.within {
		kinds = slices.Insert(kinds, 0, outer.kind())
		if outer.kind() == name {
			x.fail(e, tree.Diagnostic{At: e.definedAt, Message: "a kind uses itself: " + strings.Join(kinds, " -> "), Fix: "the resource is at " + e.id.At.String()})
			return false
		}
	}
	return true
}

func (x *expander) early(n *tree.Node) *tree.Node { return x.settings.Values.Early(n) }

func (x *expander) stack() *tree.Node {
	stack := tree.NewMap(x.settings.Root.At, nil)
	for _, name := range []string{"name", "stage", "namespace"} {
		stack = stack.With(name, x.settings.Values.Stack[name])
	}
	return stack
}

func (x *expander) evaluate(ctx context.Context, kind Kind, batch []*entry) []instance {
	q := question{Package: kind.Package, Stack: x.stack()}
	for _, e := range batch {
		q.Calls = append(q.Calls, call{e.id, e.spec})
	}
	var a answer
	if x.budget.Passed() == "" {
		a = ask(ctx, q)
	}
	for _, m := range a.Instances {
		m.spend(x.budget)
	}
	if x.budget.Passed() != "" {
		a.Diagnostics = pastBudget(kind.Package, x.budget)
	}
	if len(a.Diagnostics) > 0 {
		return slices.Repeat([]instance{{Diagnostics: a.Diagnostics}}, len(batch))
	}
	return a.Instances
}

// fail leaves a resource unexpanded. A disabled one is expanded only to learn the ids of its parts, so its errors do not count.
func (x *expander) fail(e *entry, diags ...tree.Diagnostic) {
	if !e.isDisabled {
		e.spec, x.Diagnostics = tree.NewInvalid(e.id.At), append(x.Diagnostics, diags...)
	}
}

func (x *expander) addParts(e *entry, m instance) {
	e.isExpanded, e.outputs = true, m.Outputs
	for _, f := range m.Parts.Entries() {
		part := &entry{id: e.id, spec: withCommon(f.Value, e.spec, m.Inputs), within: e, definedAt: m.DefinedAt[f.Key.Text]}
		if f.Key.Text != mainPart {
			part.id = tree.NewString(e.id.At, e.id.Text+"-"+f.Key.Text)
			if diag := x.reserveID(part); diag != nil {
				if !e.isDisabled {
					x.Diagnostics = append(x.Diagnostics, *diag)
				}
				continue
			}
		}
		e.parts = append(e.parts, part)
	}
}

// reserveID takes a part's id.
func (x *expander) reserveID(part *entry) *tree.Diagnostic {
	id, owner := part.id.Text, part.within.id
	if other := x.byID[id]; other != nil {
		return &tree.Diagnostic{At: other.id.At, Path: tree.Path{"resources", id},
			Message: fmt.Sprintf("this id is also that of a part of %s (%s)", owner.Text, owner.At), Fix: "rename one of the resources"}
	}
	if wanted := shape.Load().ID.Refuses(id); wanted != "" && shape.Load().ID.Refuses(owner.Text) == "" {
		return &tree.Diagnostic{At: part.definedAt, Message: fmt.Sprintf("the part's id %q %s", id, wanted)}
	}
	x.byID[id] = part
	return nil
}

func isCommon(name string) bool { return shape.Load().Common.Map().ByName[name] != nil }

// withCommon gives a part the fields that every resource has. A list is added to the part's own, and any other value replaces it.
// A kind may have an input of its own with the name of a list of rules, such as health, and its parts do not get that.
func withCommon(part, whole *tree.Node, inputs []string) *tree.Node {
	for _, f := range whole.Fields {
		name, value := f.Key.Text, f.Value
		if !part.Is(tree.Map) || !isCommon(name) || value.Is(tree.Null) || name == "enabled" && value.True() {
			continue
		}
		if slices.Contains(rules.Fields, name) && slices.Contains(inputs, name) {
			continue
		}
		if own := part.Get(name); own.Is(tree.List) && value.Is(tree.List) {
			value = tree.NewList(value.At, slices.Concat(own.Items, value.Items))
		}
		part = part.With(name, value)
	}
	return part
}

// leaves lists the resources of Alchemy's own kinds that an entry comes to.
func (e *entry) leaves() []*entry {
	if !e.isExpanded {
		return []*entry{e}
	}
	var leaves []*entry
	for _, part := range e.parts {
		leaves = append(leaves, part.leaves()...)
	}
	return leaves
}
