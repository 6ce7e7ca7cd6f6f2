package settings

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/internal/source/suggest"
)

// written is a stack's files, joined, before any stage is applied.
type written struct {
	// own is the stack's own file.
	own    usercue.Data
	root   *tree.Node
	stages Stages
	files  Files
	diags  []tree.Diagnostic
}

func readWritten(ctx context.Context, src *source.Source, stage string, params *tree.Node) (*written, error) {
	own := src.Evaluate(ctx, stage, params)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if diags := notAStack(own.Root); own.Root == nil || diags != nil {
		return nil, tree.Diagnostics(slices.Concat(own.Diagnostics, diags))
	}
	included := src.Include(own.Root)
	w := &written{own: own, root: withoutAnchors(own.Root), diags: slices.Concat(own.Diagnostics, included.Diagnostics)}
	w.files = Files{dir: src.Dir, Own: own.Files, Patterns: included.Patterns, included: map[string]bool{}}
	var parts []*tree.Node
	for _, file := range included.Files {
		w.files.included[file.Name] = true
		if file.Root != nil {
			parts = append(parts, w.checkIncluded(withoutAnchors(file.Root)))
		}
	}
	if len(included.Patterns) > 0 {
		w.join("resources", parts)
		w.join("params", parts)
		w.join("outputs", parts)
	}
	stages, diags := newStages(w.root.Get("stages"), parts)
	w.stages, w.diags = stages, append(w.diags, diags...)
	w.checkStages()
	return w, nil
}

// checkStages is apart from the check of the other top-level fields, so that reading one stage does not go over all the others.
func (w *written) checkStages() {
	if f := w.root.Field("stages"); f.Value != nil && !f.Value.Is(tree.Null) {
		report := tree.Report{Root: w.root}
		shape.Checker{Report: &report}.Check(shape.Load().Settings.Map().ByName["stages"].Type, f.Key, f.Value)
		w.diags = append(w.diags, report.Diagnostics...)
	}
}

// notAStack recognises a file of another sort, in which every field would be an error.
func notAStack(root *tree.Node) []tree.Diagnostic {
	switch {
	case root == nil:
		return nil
	case !root.Is(tree.Map):
		return []tree.Diagnostic{{At: root.At, Message: "a stack is a map with name and resources, not " + root.Describe()}}
	case root.Get("apiVersion") != nil && root.Get("kind") != nil && root.Get("name") == nil:
		return []tree.Diagnostic{{At: root.At, Message: "this is a Kubernetes object, not a stack", Fix: "name the file in a resource of kind ManifestSet"}}
	}
	return nil
}

// withoutAnchors drops the top-level keys that start with x-.
func withoutAnchors(root *tree.Node) *tree.Node {
	if !root.Is(tree.Map) {
		return root
	}
	return tree.NewMap(root.At, slices.DeleteFunc(slices.Clone(root.Fields), func(f tree.Field) bool { return strings.HasPrefix(f.Key.Text, "x-") }))
}

// checkIncluded checks an included file's top level, and that its stages keep to what it defines.
func (w *written) checkIncluded(file *tree.Node) *tree.Node {
	report := tree.Report{Root: file}
	checked := shape.Checker{Report: &report}.Check(shape.Load().Included, file, file)
	for _, stage := range file.Get("stages").Entries() {
		for _, section := range []string{"params", "resources"} {
			for _, f := range stage.Value.Get(section).Entries() {
				isAdded := section == "resources" && f.Value.Get("kind") != nil
				if file.Get(section, f.Key.Text) == nil && !isAdded {
					report.Add(f.Key, "an included file overrides only its own "+section, suggest.Hint(f.Key.Text, file.Get(section).Keys(), section+" of this file"))
				}
			}
		}
	}
	w.diags = append(w.diags, report.Diagnostics...)
	return checked
}

// join adds the included files' entries to a section of the root. No two files may have the same name.
func (w *written) join(section string, parts []*tree.Node) {
	own := w.root.Field(section)
	if own.Value != nil && !own.Value.Is(tree.Map) && !own.Value.Is(tree.Null) {
		return
	}
	var fields []tree.Field
	first := map[string]*tree.Node{}
	isNew := func(f tree.Field, path ...string) bool {
		if other := first[f.Key.Text]; other != nil && other.At.File != f.Key.At.File {
			w.diags = append(w.diags, tree.Diagnostic{At: f.Key.At, Path: append(path, section, f.Key.Text),
				Message: "is also defined at " + other.At.String(), Fix: "remove or rename one of them"})
			return false
		}
		first[f.Key.Text] = f.Key
		return true
	}
	for _, file := range append([]*tree.Node{w.root}, parts...) {
		for _, f := range file.Get(section).Entries() {
			if file == w.root {
				first[f.Key.Text] = f.Key
			}
			if isNew(f) {
				fields = append(fields, f)
			}
		}
	}
	// Nor may a file's stage add a resource that another file has.
	for _, file := range parts {
		for _, stage := range file.Get("stages").Entries() {
			for _, f := range stage.Value.Get(section).Entries() {
				if section == "resources" && f.Value.Get("kind") != nil {
					isNew(f, "stages", stage.Key.Text)
				}
			}
		}
	}
	w.root = w.root.With(section, tree.NewMap(cmp.Or(own.Value, w.root).At, fields))
}
