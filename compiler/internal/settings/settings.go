// Package settings applies a stage and --set to a stack, and checks its top level.
package settings

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/digest"
	"github.com/alchemy/alchemy/compiler/internal/reference"
	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// Settings is the top level of one stage of a stack, checked and with its references filled in.
type Settings struct {
	Stack schema.Stack
	// Root has the resources as written, with those of the included files and the stage's overrides.
	Root   *tree.Node
	Values reference.Scope
	Files  Files
	// Validator, unless it is nil, checks the stack as it has become against the constraints of its own CUE.
	Validator   func(ctx context.Context, final *tree.Node) []tree.Diagnostic
	Diagnostics []tree.Diagnostic
	// set holds the assignments of --set.
	set []string
}

// Read applies a stage and --set. It fails only where nothing more could be checked.
func Read(ctx context.Context, src *source.Source, st Stage, set []string) (*Settings, error) {
	name := cmp.Or(st.Name, DefaultStage)
	w, err := st.shared, ctx.Err()
	if w == nil {
		w, err = readWritten(ctx, src, name, nil)
	}
	if err != nil {
		return nil, err
	}
	layers, err := w.stages.layers(st)
	if err != nil {
		return nil, err
	}
	params := paramOverrides{layers, set}
	s, err := readSettings(w.root, name, params)
	if err != nil {
		return nil, err
	}
	// A CUE stack may compute with its params, so it is evaluated again with the new ones.
	var given *tree.Node
	if changed := params.changed(s.Values.Params, w.own.Root.Get("params")); src.CUE != nil && len(changed.Fields) > 0 {
		before := w.root.Get("stages")
		given = s.Values.Escape(changed)
		if w, err = readWritten(ctx, src, name, given); err != nil {
			return nil, err
		}
		if after := w.root.Get("stages"); digest.Of(tree.Plain(before, tree.AsWritten)) != digest.Of(tree.Plain(after, tree.AsWritten)) {
			w.diags = append(w.diags, tree.Diagnostic{At: cmp.Or(after, w.root).At, Message: "stages may not depend on params"})
		}
		if params.layers, err = w.stages.layers(st); err != nil {
			return nil, err
		}
		if s, err = readSettings(w.root, name, params); err != nil {
			return nil, err
		}
	}
	// A package with an error has been reported once already.
	if w.own.HasRules && len(w.own.Diagnostics) == 0 {
		s.Validator = func(ctx context.Context, final *tree.Node) []tree.Diagnostic {
			return src.CUE.Validator(ctx, name, given, final)
		}
	}
	s.Stack.Staged, s.set = w.stages.areListed(), set
	s.Stack.Dir, s.Files, s.Diagnostics = src.Dir, w.files, slices.Concat(w.diags, s.Diagnostics)
	return s, nil
}

func readSettings(root *tree.Node, stageName string, params paramOverrides) (*Settings, error) {
	var unknown []tree.Diagnostic
	for _, layer := range params.layers {
		layer, diags := dropUnknownOverrides(root, layer)
		root, unknown = overlay(root, layer), append(unknown, diags...)
	}
	s := &Settings{Values: reference.NewScope(map[string]*tree.Node{"stage": tree.NewString(root.At, stageName), "name": tree.NewInvalid(root.At)})}
	s.Values = s.Values.WithIDs(root.Get("resources").Keys())
	// The name may use params, and other params the name: so the params are read without it, and then with it.
	var report tree.Report
	early, err := params.apply(root.Get("params"), s.Values.OnTrial(), new(tree.Report))
	if err != nil {
		return nil, err
	}
	if name := root.Get("name"); name != nil {
		report.Root = root
		resolved := s.Values.WithParams(early).Resolve(name, &report)
		if resolved.Broken && !name.Broken && len(report.Diagnostics) == 0 && !root.Get("params").IsBroken() {
			report.Add(name, "the name needs a value that needs the name, or that has an error", "")
		}
		s.Values.Stack["name"], root = resolved, root.With("name", resolved)
	}
	resolved, err := params.apply(root.Get("params"), s.Values, &report)
	if err != nil {
		return nil, err
	}
	s.Values.Params = resolved
	s.check(root, &report)
	s.Stack.Stage, s.Diagnostics = stageName, append(unknown, report.Diagnostics...)
	return s, nil
}

func (s *Settings) check(root *tree.Node, report *tree.Report) {
	report.Path, report.Root = nil, root
	fields := root.With("stages", nil).Fields
	for i, f := range fields {
		if slices.Contains([]string{"namespace", "cluster", "state", "secrets", "history", "refresh", "health", "ignore"}, f.Key.Text) {
			fields[i].Value = s.Values.Resolve(f.Value, report)
		}
	}
	root = tree.NewMap(root.At, fields)
	if state := root.Get("state"); state == nil || state.Is(tree.Null) {
		root = root.With("state", tree.NewMap(root.At, nil))
	}
	report.Root = root
	checker := shape.Checker{Report: report, Inherited: map[string]*tree.Node{"cluster": root.Get("cluster")}}
	s.Root = checker.Check(shape.Load().Settings, root, root)
	report.Root = s.Root
	s.Values.Stack["namespace"] = s.Root.Get("namespace")
	s.Stack = schema.Stack{
		Name:    s.Root.Get("name").String(),
		Cluster: Connection(s.Root.Get("cluster"), report),
		State: schema.StateLocation{
			Namespace: s.Root.Get("state", "namespace").String(),
			Cluster:   Connection(s.Root.Get("state", "cluster"), report),
		},
	}
}

// Connection reads a cluster field, which has the names of schema.Connection's JSON.
func Connection(n *tree.Node, report *tree.Report) (c schema.Connection) {
	if n.Given() && n.Is(tree.Map) {
		shape.Load().ConnectionValidator.Check(n, n, report)
	}
	text, _ := json.Marshal(tree.Plain(n, tree.AsWritten)) // a tree holds only JSON's values
	_ = json.Unmarshal(text, &c)                           // a value of the wrong type has been reported
	return c
}

// Marked lists the resources in which a field such as retain is true, or gives nil. A pattern stands for the parts of a kind that was not expanded.
func (s *Settings) Marked(resources []tree.Field, field string) *schema.Retained {
	var ids []string
	for _, f := range resources {
		if s.Values.Early(f.Value.Get(field)).True() {
			ids = append(ids, f.Key.Text)
			if s.Root.Get("kinds") != nil && shape.Load().Kinds[f.Value.Get("kind").String()] == nil {
				ids = append(ids, f.Key.Text+"-*")
			}
		}
	}
	if ids == nil {
		return nil
	}
	slices.Sort(ids)
	return &schema.Retained{IDs: ids}
}
