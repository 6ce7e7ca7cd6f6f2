package tree

import "slices"

// Report collects the errors of one part of a stack.
type Report struct {
	// Path leads to Root, within which the offending values are looked for.
	Path        Path
	Root        *Node
	Diagnostics []Diagnostic
	// Warnings stop nothing.
	Warnings []Diagnostic
}

// Warn reports a doubt about n.
func (r *Report) Warn(n *Node, message string) {
	if len(r.Warnings) < mostDiagnostics {
		r.Warnings = append(r.Warnings, Diagnostic{At: n.At, Path: r.PathOf(n), Message: message})
	}
}

// Past this many, nobody reads on, and the search for each path would add up.
const mostDiagnostics = 200

// Add reports an error in n, a key or a value, and returns what stands for it from then on.
func (r *Report) Add(n *Node, message, fix string) *Node { return r.AddNear(n, "", message, fix) }

// AddNear is Add for an error in one part of a string.
func (r *Report) AddNear(n *Node, near, message, fix string) *Node {
	if len(r.Diagnostics) < mostDiagnostics {
		r.Diagnostics = append(r.Diagnostics, Diagnostic{n.At, r.PathOf(n), message, fix, near})
	}
	return NewInvalid(n.At)
}

// PathOf is the path to a key or a value, or to Root if it is not under it.
func (r *Report) PathOf(n *Node) Path {
	path, _ := r.Root.find(n)
	return slices.Concat(r.Path, path)
}

func (n *Node) find(wanted *Node) (Path, bool) {
	if n == wanted {
		return nil, true
	}
	for i, item := range n.Elements() {
		if path, found := item.find(wanted); found {
			return append(Path{Index(i)}, path...), true
		}
	}
	for _, f := range n.Entries() {
		if path, found := f.Value.find(wanted); found || f.Key == wanted {
			return append(Path{f.Key.Text}, path...), true
		}
	}
	return nil, false
}
