package reference

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/suggest"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Scope is what references may name in one part of a stack.
type Scope struct {
	Stack  map[string]*tree.Node
	Params *tree.Node
	// IDs holds the ids of the stack's resources.
	IDs map[string]bool
	// filling is set while the references within Params are themselves filled in.
	filling *filling
	// Output looks up another resource's output. It is nil outside the resources.
	Output func(Piece) (*tree.Node, *Miss)
	// keeping leaves secrets as written.
	keeping bool
	// added counts what references have put into the stack, and tried what they put in on trial.
	added, tried *tree.Budget
}

// NewScope is a scope in which only ${stack.NAME} is known.
func NewScope(stack map[string]*tree.Node) Scope {
	return Scope{Stack: stack, added: &tree.Budget{MaxSize: userfile.MaxSize}, tried: &tree.Budget{MaxSize: userfile.MaxSize}}
}

// Miss is why a reference has no value.
type Miss struct{ Message, Fix string }

// Unknown is the Miss for a name that is none of the names, which are called what.
func Unknown(p Piece, what, name string, names []string) *Miss {
	escape := "plain text, write $" + p.Text
	fix := "for " + escape
	if guess := suggest.DidYouMean(name, names); guess != "" {
		fix = guess + " For " + escape
	} else if hint := suggest.List(names, what+"s"); hint != "" {
		fix = hint + "; " + fix
	}
	return &Miss{fmt.Sprintf("unknown %s %q in %s", what, name, p.Text), fix}
}

// Disabled is the Miss for an output of a resource that is disabled.
func Disabled(p Piece) *Miss {
	return &Miss{fmt.Sprintf("%s needs %q, which is disabled", p.Text, p.Source), "enable both, or neither"}
}

// SelfReference is the Miss for an output that needs its own value.
func SelfReference(p Piece) *Miss {
	return &Miss{"a cycle: " + p.Text + " is made from itself", "write the value out, or make it a param"}
}

// Early fills in a value, or nil, that is needed before any resource is compiled. Its errors are reported later.
func (s Scope) Early(n *tree.Node) *tree.Node {
	if n == nil {
		return nil
	}
	return s.OnTrial().Resolve(n, new(tree.Report))
}

// WithIDs is the scope of a stack with those resources.
func (s Scope) WithIDs(ids []string) Scope {
	s.IDs = make(map[string]bool, len(ids))
	for _, id := range ids {
		s.IDs[id] = true
	}
	return s
}

// WithParams is the scope with those params.
func (s Scope) WithParams(params *tree.Node) Scope {
	s.Params = params
	return s
}

// OnTrial is the scope for a pass whose errors are dropped. It must not use up the limit of the pass that reports them.
func (s Scope) OnTrial() Scope {
	s.added = s.tried
	return s
}

func (s Scope) lookup(p Piece) (*tree.Node, *Miss) {
	switch {
	case p.Source == "stack" && s.Stack[p.Output] != nil:
		return s.Stack[p.Output], nil
	case p.Source == "stack" && p.Output != "namespace":
		return nil, Unknown(p, "output", p.Output, slices.Sorted(maps.Keys(s.Stack)))
	case p.Source == "params":
		if value := s.param(p); value != nil {
			return value, nil
		}
		return nil, s.unknownParam(p)
	case s.Output == nil:
		return nil, &Miss{p.Text + " cannot be used here", "only params, ${stack.name} and ${stack.stage} can; for plain text, write $" + p.Text}
	case p.Source == "secret" && s.keeping:
		return Kept(p), nil
	case p.Source == "secret":
		return Late(p.Text, schema.Part{Kind: schema.PartSecret, Text: p.Output}), nil
	}
	return s.Output(p)
}

// Late makes a string that is known only at apply time.
func Late(written string, parts ...schema.Part) *tree.Node {
	return &tree.Node{Kind: tree.String, Text: written, Parts: parts}
}

// TextPart is the plain part of a late value.
func TextPart(text string) schema.Part { return schema.Part{Kind: schema.PartText, Text: text} }

// Resolve fills in the references under n. What they put in is not scanned again.
func (s Scope) Resolve(n *tree.Node, report *tree.Report) *tree.Node {
	return s.checkKeys(n, report).Rewrite(func(scalar *tree.Node) *tree.Node { return s.resolveScalar(scalar, report) })
}

func (s Scope) resolveScalar(scalar *tree.Node, report *tree.Report) *tree.Node {
	pieces := Split(scalar.Text)
	if len(pieces) == 0 {
		return scalar
	}
	values := make([]*tree.Node, len(pieces))
	for i, p := range pieces {
		values[i] = s.value(p, scalar, len(pieces) == 1, report)
	}
	if slices.ContainsFunc(values, (*tree.Node).IsBroken) {
		return tree.NewInvalid(scalar.At)
	}
	return join(scalar.At, pieces, values)
}

// value is what one piece of the scalar stands for.
func (s Scope) value(p Piece, scalar *tree.Node, alone bool, report *tree.Report) *tree.Node {
	switch {
	case s.isSource(p.head) && isEscaped(p.Text):
		return tree.NewString(scalar.At, p.Text[1:])
	case s.isSource(p.head):
		return report.AddNear(scalar, p.Text, p.Text+" is not a valid reference", "write "+formOf(p.head)+"; for plain text, write $"+p.Text)
	case p.Source == "":
		return tree.NewString(scalar.At, p.Text)
	case s.added.Passed() != "":
		// The limit has been reported. A lookup may itself fill in references, so it must not start.
		return tree.NewInvalid(scalar.At)
	}
	value, missed := s.lookup(p)
	switch {
	case missed != nil:
		return report.AddNear(scalar, p.Text, missed.Message, missed.Fix)
	case !alone && (value.Is(tree.Map) || value.Is(tree.List) || value.Is(tree.Null)):
		return report.AddNear(scalar, p.Text, p.Text+" is "+value.Describe()+", which cannot go inside text", "")
	}
	switch {
	case s.added.Spend(value):
		return report.Add(scalar, "references expand the stack past "+s.added.Passed(), "")
	case s.added.Passed() != "":
		return tree.NewInvalid(scalar.At)
	}
	return value
}

// formOf shows how a reference that starts with a source is written.
func formOf(source string) string {
	switch {
	case source == "resources":
		return "${ID.OUTPUT}"
	case slices.Contains(Reserved, source):
		return "${" + source + ".NAME}"
	}
	return "${" + source + ".OUTPUT}"
}

// join makes one value of a string's pieces. A reference alone keeps its type.
func join(at schema.Position, pieces []Piece, values []*tree.Node) *tree.Node {
	if len(pieces) == 1 && pieces[0].Source != "" && values[0].Parts == nil {
		value := *values[0]
		value.At, value.Via, value.Default = at, pieces[0].Text, false
		return &value
	}
	var written strings.Builder
	var parts []schema.Part
	known := 0 // where the text since the last late value starts
	flush := func() {
		if text := written.String()[known:]; text != "" {
			parts = append(parts, TextPart(text))
		}
	}
	for i, value := range values {
		if value.Parts == nil {
			written.WriteString(value.Text)
			continue
		}
		flush()
		written.WriteString(pieces[i].Text)
		parts, known = append(parts, value.Parts...), written.Len()
	}
	if parts != nil {
		flush()
	}
	return &tree.Node{Kind: tree.String, Text: written.String(), Parts: parts, At: at}
}
