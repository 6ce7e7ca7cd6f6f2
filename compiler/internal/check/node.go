package check

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/suggest"
	"github.com/alchemy/alchemy/schema"
)

// node is a place in an object. Its value is nil where the object has nothing.
type node struct {
	value  any
	path   []string
	report *report
}

// report is shared by the nodes of one object.
type report struct {
	lateValues []lateValue
	problems   []Problem
}

type lateValue struct {
	path []string
	kind schema.LateType
}

func rootOf(o schema.Object) node {
	r := &report{}
	for _, late := range o.LateValues {
		r.lateValues = append(r.lateValues, lateValue{object.PointerSteps(late.Pointer), late.Type})
	}
	return node{value: o.Body, report: r}
}

func (n node) child(step string, value any) node {
	return node{value, append(slices.Clip(n.path), step), n.report}
}

func (n node) name() string { return n.path[len(n.path)-1] }

func (n node) fields() map[string]any {
	fields, _ := n.value.(map[string]any)
	return fields
}

func (n node) field(names ...string) node {
	for _, name := range names {
		n = n.child(name, n.fields()[name])
	}
	return n
}

func (n node) items() []node {
	list, _ := n.value.([]any)
	items := make([]node, len(list))
	for i, item := range list {
		items[i] = n.child(strconv.Itoa(i), item)
	}
	return items
}

// children are a list's items, or a map's fields by name.
func (n node) children() []node {
	children := n.items()
	for _, name := range slices.Sorted(maps.Keys(n.fields())) {
		children = append(children, n.field(name))
	}
	return children
}

// follow takes a path as the server writes it, such as .spec.items[0].name, as far as the object has it.
func (n node) follow(path string) (reached node, rest string) {
	// The server does not quote a name with dots. Going backwards tries a.b before a.
	for _, child := range slices.Backward(n.children()) {
		for _, step := range []string{"." + child.name(), "[" + child.name() + "]"} {
			if rest, ok := strings.CutPrefix(path, step); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
				return child.follow(rest)
			}
		}
	}
	return n, path
}

// holds reports whether a path leads to the node, or into it.
func (n node) holds(path []string) bool {
	return len(path) >= len(n.path) && slices.Equal(path[:len(n.path)], n.path)
}

// isLate is true for a late value, and for a map or a list that has one in it.
func (n node) isLate() bool {
	return slices.ContainsFunc(n.report.lateValues, func(h lateValue) bool { return n.holds(h.path) })
}

// willBe reports whether the node is a late value of that type.
func (n node) willBe(kind schema.LateType) bool {
	return slices.ContainsFunc(n.report.lateValues, func(h lateValue) bool { return h.kind == kind && slices.Equal(h.path, n.path) })
}

// text is the node's string, if it has one that is known by now.
func (n node) text() (string, bool) {
	text, ok := n.value.(string)
	return text, ok && !n.isLate()
}

func (n node) integer() (int64, bool) {
	if f, ok := n.value.(float64); ok {
		return int64(f), f == float64(int64(f))
	}
	i, ok := n.value.(int64)
	return i, ok
}

// fail records a problem, unless the place has one already.
func (n node) fail(format string, args ...any) {
	n.record(Problem{Path: n.path, Message: fmt.Sprintf(format, args...)})
}

// failUnknown records that the node's name is none of the known ones.
func (n node) failUnknown(known iter.Seq[string]) {
	n.record(Problem{Path: n.path, Message: "unknown field" + didYouMean(n.name(), slices.Collect(known)), InKey: true})
}

func (n node) record(p Problem) {
	if last := len(n.report.problems) - 1; last < 0 || !slices.Equal(n.report.problems[last].Path, p.Path) {
		n.report.problems = append(n.report.problems, p)
	}
}

// didYouMean is the end of a message about a name that may be a typo for one of the known, or empty.
func didYouMean(name string, known []string) string {
	if guess := suggest.DidYouMean(name, slices.Sorted(slices.Values(known))); guess != "" {
		return "; " + guess
	}
	return ""
}
