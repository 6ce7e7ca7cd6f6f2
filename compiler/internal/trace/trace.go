// Package trace leads from a field of an object back to the line that the user wrote.
package trace

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/assemble"
	"github.com/alchemy/alchemy/compiler/internal/builtin"
	"github.com/alchemy/alchemy/compiler/internal/check"
	"github.com/alchemy/alchemy/compiler/internal/layout"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Tracer places the errors of one stage's objects.
type Tracer struct {
	assemble.Result
	// files holds the documents of the manifests and values files that have been read.
	files map[string][]*tree.Node
}

// New takes the result of a compilation that was traced.
func New(result assemble.Result) Tracer { return Tracer{result, map[string][]*tree.Node{}} }

// ObjectDiagnostic puts a problem at the value that caused it.
func (t Tracer) ObjectDiagnostic(m *layout.Object, p check.Problem) tree.Diagnostic {
	r := t.Written[m.Resource.ID]
	where := fmt.Sprintf("%s %s: %s", m.Key.Kind, m.Key.Name, tree.BodyPath(m.Body, p.Path))
	f := m.Diagnostic(strings.TrimSuffix(where, ": ") + ": " + p.Message)
	switch {
	case m.Index == layout.Rendered:
		f.Message = m.Source.File + ": " + f.Message
	case m.Index >= len(r.Origins):
		if found := follow(t.document(m), m.Body, p.Path); found.Value != nil {
			f.At = blame(found, p).At
		}
	default:
		var best reached
		for _, origin := range r.Origins[m.Index] {
			if found := follow(origin, m.Body, p.Path); found.Value != nil && (best.Value == nil || found.depth > best.depth) {
				best = found
			}
		}
		if best.Value == nil || best.Value.At == r.ID.At && !best.Value.Default {
			return f
		}
		report := tree.Report{Path: f.Path, Root: r.Spec}
		f.At, f.Path = blame(best, p).At, report.PathOf(best.Value)
		f.Message = p.Message
		if best.depth < len(p.Path) {
			f.Message = tree.BodyPath(m.Body, p.Path)[best.depth:].String() + ": " + p.Message
		}
	}
	return f
}

// reached is the last of the user's values on the way along a path, and how many steps in it is.
type reached struct {
	tree.Field
	depth int
}

// blame picks the key where the key is wrong, or where the value starts on another line.
func blame(r reached, p check.Problem) *tree.Node {
	if r.Key != nil && (r.Value.Is(tree.Map) || r.Value.Is(tree.List) || p.InKey) {
		return r.Key
	}
	return r.Value
}

// follow walks a path of a body through a draft that the body was made from.
func follow(draft any, body any, path []string) reached {
	var last reached
	for depth := 0; ; depth++ {
		n, _ := draft.(*tree.Node)
		if n != nil && n != last.Value {
			last = reached{tree.Field{Value: n}, depth}
		}
		if depth == len(path) || draft == nil {
			return last
		}
		name := path[depth]
		if items, isList := body.([]any); isList {
			i, _ := strconv.Atoi(name)
			draft, body = sameItem(draft, items, i), object.At(body, name)
			continue
		}
		if f := n.Field(name); f.Value != nil {
			last = reached{f, depth + 1}
		}
		draft, body = tree.Step(draft, name), object.At(body, name)
	}
}

// sameItem finds in a draft's list the item that became items[i]. A merge moves items, but keeps what names them.
func sameItem(draft any, items []any, i int) any {
	candidates, _ := draft.([]any)
	if n, ok := draft.(*tree.Node); ok {
		for _, item := range n.Elements() {
			candidates = append(candidates, item)
		}
	}
	if i >= len(items) {
		return nil
	}
	isSame := func(candidate any) bool { return tree.NameOf(candidate) == tree.NameOf(items[i]) }
	if i < len(candidates) && isSame(candidates[i]) {
		return candidates[i]
	}
	if j := slices.IndexFunc(candidates, isSame); j >= 0 {
		return candidates[j]
	}
	return nil
}

// documents reads a file that has been read once without error.
func (t Tracer) documents(name string) []*tree.Node {
	if _, read := t.files[name]; !read {
		data, _ := userfile.ReadText(name)
		t.files[name], _ = tree.ParseDocuments(name, data)
	}
	return t.files[name]
}

// document finds an object in its file: the first of its kind and name from its line on.
func (t Tracer) document(m *layout.Object) *tree.Node {
	for _, document := range t.documents(m.Source.File) {
		for _, n := range append([]*tree.Node{document}, document.Get("items").Elements()...) {
			if n.Get("kind").String() == m.Key.Kind && n.Get("metadata", "name").String() == m.Key.Name && n.At.Line >= m.Source.Line {
				return n
			}
		}
	}
	return nil
}

// ValuesDiagnostic moves a refusal by a chart's values schema to the first value that it names.
func (t Tracer) ValuesDiagnostic(f tree.Diagnostic) tree.Diagnostic {
	r := t.Written[f.Path[1]]
	if r.Plan.Chart == nil {
		return f
	}
	sources := []*tree.Node{r.Spec.Get("values")}
	for _, file := range slices.Backward(builtin.ValuesFiles(t.Plan.Dir, r.Spec)) {
		sources = append(sources, t.documents(file)...)
	}
	for _, cause := range causePattern.FindAllStringSubmatch(f.Message, -1) {
		path := object.PointerSteps(cause[1])
		if extra := extraProperty.FindStringSubmatch(cause[2]); extra != nil {
			path = append(path, extra[1])
		}
		for _, values := range sources {
			if found := follow(values, r.Plan.Chart.Values, path); found.depth == len(path) && found.depth > 0 {
				f.At = cmp.Or(found.Key, found.Value).At
				return f
			}
		}
	}
	return f
}

var extraProperty = regexp.MustCompile(`^additional properties '([^']*)'`)

// causePattern finds the pointer and the message in one cause that a values schema gives.
var causePattern = regexp.MustCompile(`at '([^']*)': (.*)`)

// ValueKey is where the user wrote the chart value that wins at a path, or else the resource.
func (t Tracer) ValueKey(id string, path []string) schema.Position {
	r := t.Written[id]
	var sources []*tree.Node
	for _, file := range builtin.ValuesFiles(t.Plan.Dir, r.Spec) {
		sources = append(sources, t.documents(file)...)
	}
	for _, values := range slices.Backward(append(sources, r.Spec.Get("values"))) {
		if found, depth := values.Reach(path); depth == len(path) {
			return cmp.Or(found.Key, found.Value).At
		}
	}
	return r.ID.At
}
