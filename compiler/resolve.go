package compiler

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// scope is what references may name in one part of a stack.
type scope struct {
	stack map[string]*tree.Node
	// params is nil within the params themselves.
	params *tree.Node
	// output looks up another resource's output. It is nil outside the resources.
	output func(piece) (*tree.Node, *miss)
	// added counts the bytes that references have put into the stack, and tried those put in on trial.
	added, tried *atomic.Int64
}

// miss is why a reference has no value.
type miss struct{ message, fix string }

func unknown(p piece, what, name string, names []string) *miss {
	fix := "for plain text, write $" + p.text
	if hint := tree.Suggest(name, names, what+"s"); strings.HasSuffix(hint, "?") {
		fix = hint + " F" + fix[1:]
	} else if hint != "" {
		fix = hint + "; " + fix
	}
	return &miss{fmt.Sprintf("unknown %s %q in %s", what, name, p.text), fix}
}

func (s scope) withParams(params *tree.Node) scope {
	s.params = params
	return s
}

// onTrial is the scope for a pass whose faults are dropped. It must not use up the limit of the pass that reports them.
func (s scope) onTrial() scope {
	s.added = s.tried
	return s
}

func (s scope) lookup(p piece) (*tree.Node, *miss) {
	switch {
	case p.source == "stack" && s.stack[p.output] != nil:
		return s.stack[p.output], nil
	case p.source == "stack" && p.output != "namespace":
		return nil, unknown(p, "output", p.output, slices.Sorted(maps.Keys(s.stack)))
	case p.source == "params" && s.params.Get(p.output) != nil:
		return s.params.Get(p.output), nil
	case p.source == "params" && s.params != nil:
		return nil, unknown(p, "param", p.output, s.params.Keys())
	case s.params == nil:
		return nil, &miss{p.text + " cannot be used in params", "only ${stack.name} and ${stack.stage} can; for plain text, write $" + p.text}
	case s.output == nil:
		return nil, &miss{p.text + " cannot be used here", "only params, ${stack.name} and ${stack.stage} can; for plain text, write $" + p.text}
	case p.source == "secret":
		return late(p.text, schema.Part{Kind: schema.PartSecret, Text: p.output}), nil
	}
	return s.output(p)
}

// late makes a string that is known only at apply time.
func late(written string, parts ...schema.Part) *tree.Node {
	return &tree.Node{Kind: tree.String, Text: written, Parts: parts}
}

func textPart(text string) schema.Part { return schema.Part{Kind: schema.PartText, Text: text} }

// resolve fills in the references under n. What they put in is not scanned again.
func (s scope) resolve(n *tree.Node, report *tree.Report) *tree.Node {
	return n.Rewrite(func(scalar *tree.Node) *tree.Node {
		pieces := split(scalar.Text)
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
	})
}

// value is what one piece of the scalar stands for.
func (s scope) value(p piece, scalar *tree.Node, alone bool, report *tree.Report) *tree.Node {
	if p.source == "" {
		return tree.NewString(scalar.At, p.text)
	}
	value, missed := s.lookup(p)
	switch {
	case missed != nil:
		return report.AddNear(scalar, p.text, missed.message, missed.fix)
	case !alone && (value.Is(tree.Map) || value.Is(tree.List) || value.Is(tree.Null)):
		return report.AddNear(scalar, p.text, p.text+" is "+value.Describe()+", which cannot go inside text", "")
	}
	size := int64(value.Size())
	switch total := s.added.Add(size); {
	case total <= tree.MaxSize:
		return value
	case total-size <= tree.MaxSize:
		return report.Add(scalar, "references expand the stack past the limit of 64 MiB", "")
	}
	return tree.NewInvalid(scalar.At)
}

// join makes one value of a string's pieces. A reference alone keeps its type.
func join(at schema.Position, pieces []piece, values []*tree.Node) *tree.Node {
	if len(pieces) == 1 && pieces[0].source != "" && values[0].Parts == nil {
		value := *values[0]
		value.At, value.Via, value.Default = at, pieces[0].text, false
		return &value
	}
	var written strings.Builder
	var parts []schema.Part
	known := 0 // where the text since the last late value starts
	flush := func() {
		if text := written.String()[known:]; text != "" {
			parts = append(parts, textPart(text))
		}
	}
	for i, value := range values {
		if value.Parts == nil {
			written.WriteString(value.Text)
			continue
		}
		flush()
		written.WriteString(pieces[i].text)
		parts, known = append(parts, value.Parts...), written.Len()
	}
	if parts != nil {
		flush()
	}
	return &tree.Node{Kind: tree.String, Text: written.String(), Parts: parts, At: at}
}
