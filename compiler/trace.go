package compiler

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/check"
)

// tracer leads from a field of an object back to the line that the user wrote.
type tracer struct {
	*compilation
	// files holds the documents of the manifests and values files that have been read.
	files map[string][]*tree.Node
}

func (t tracer) objectFault(m *made, p check.Problem) tree.Fault {
	r := t.resources[m.resource.ID]
	where := fmt.Sprintf("%s %s: %s", m.key.Kind, m.key.Name, bodyPath(m.Body, p.Path))
	f := m.fault(strings.TrimSuffix(where, ": ") + ": " + p.Message)
	switch {
	case m.index == rendered:
		f.Message = m.Source.File + ": " + f.Message
	case m.index >= len(r.origins):
		if found := follow(t.document(m), m.Body, p.Path); found.Value != nil {
			f.At = blame(found, p).At
		}
	default:
		var best reached
		for _, origin := range r.origins[m.index] {
			if found := follow(origin, m.Body, p.Path); found.Value != nil && (best.Value == nil || found.depth > best.depth) {
				best = found
			}
		}
		if best.Value == nil || best.Value.At == r.id.At && !best.Value.Default {
			return f
		}
		f.At, f.Path = blame(best, p).At, r.report.PathOf(best.Value)
		if f.Message = p.Message; best.depth < len(p.Path) {
			f.Message = bodyPath(m.Body, p.Path)[best.depth:].String() + ": " + p.Message
		}
	}
	return f
}

// reached is the last of the user's values on the way along a path, and how many steps in it is.
type reached struct {
	tree.Field
	depth int
}

// blame picks the key where the key is at fault, or where the value starts on another line.
func blame(r reached, p check.Problem) *tree.Node {
	if r.Key != nil && (r.Value.Is(tree.Map) || r.Value.Is(tree.List) || strings.HasPrefix(p.Message, "unknown field")) {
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
			draft, body = sameItem(draft, items, i), bodyStep(body, name)
			continue
		}
		if f := n.Field(name); f.Value != nil {
			last = reached{f, depth + 1}
		}
		draft, body = step(draft, name), step(body, name)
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
	isSame := func(candidate any) bool { return nameOf(candidate) == nameOf(items[i]) }
	if i < len(candidates) && isSame(candidates[i]) {
		return candidates[i]
	}
	if j := slices.IndexFunc(candidates, isSame); j >= 0 {
		return candidates[j]
	}
	return nil
}

func bodyStep(body any, name string) any {
	items, _ := body.([]any)
	if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(items) {
		return items[i]
	}
	return step(body, name)
}

func bodyPath(body any, steps []string) tree.Path {
	path := slices.Clone(steps)
	for i, name := range steps {
		if _, isList := body.([]any); isList {
			path[i] = "[" + name + "]"
		}
		body = bodyStep(body, name)
	}
	return path
}

// documents reads a file that has been read once without fault.
func (t tracer) documents(name string) []*tree.Node {
	if _, read := t.files[name]; !read {
		data, _ := tree.ReadText(name)
		t.files[name], _ = tree.ParseDocuments(name, data)
	}
	return t.files[name]
}

// document finds an object in its file: the first of its kind and name from its line on.
func (t tracer) document(m *made) *tree.Node {
	for _, document := range t.documents(m.Source.File) {
		for _, n := range append([]*tree.Node{document}, document.Get("items").Elements()...) {
			if n.Get("kind").String() == m.key.Kind && n.Get("metadata", "name").String() == m.key.Name && n.At.Line >= m.Source.Line {
				return n
			}
		}
	}
	return nil
}

// valuesFault moves a refusal by a chart's values schema to the first value that it names.
func (t tracer) valuesFault(f tree.Fault) tree.Fault {
	r := t.resources[f.Path[1]]
	sources := []*tree.Node{r.spec.Get("values")}
	for _, file := range slices.Backward(r.spec.Get("valuesFiles").Elements()) {
		sources = append(sources, t.documents(localPath(t.stack.Dir, file.Text))...)
	}
	for _, cause := range causePattern.FindAllStringSubmatch(f.Message, -1) {
		path := pointerSteps(cause[1])
		if extra := extraProperty.FindStringSubmatch(cause[2]); extra != nil {
			path = append(path, extra[1])
		}
		for _, source := range sources {
			if found := follow(source, r.plan.Chart.Values, path); found.depth == len(path) && found.depth > 0 {
				f.At = cmp.Or(found.Key, found.Value).At
				return f
			}
		}
	}
	return f
}

var extraProperty = regexp.MustCompile(`^additional properties '([^']*)'`)

// isRenderedLate reports whether a chart put a late value, as written, at the path.
func (m *made) isRenderedLate(path []string) bool {
	if m.index != rendered || len(m.resource.Chart.Holes) == 0 {
		return false
	}
	var value any = m.Body
	for _, name := range path {
		value = bodyStep(value, name)
	}
	// A template may have changed the case, or cut the end off.
	text, isText := value.(string)
	return isText && strings.Contains(text, "${") || len(path) > 0 && strings.Contains(path[len(path)-1], "${")
}

// causePattern finds the pointer and the message in one cause that a values schema gives.
var causePattern = regexp.MustCompile(`at '([^']*)': (.*)`)
