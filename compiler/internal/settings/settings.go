// Package settings applies a stage and --set to a stack, and checks its top level.
package settings

import (
	"cmp"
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
	// Root has the resources as written, with the stage's overrides.
	Root   *tree.Node
	Values reference.Scope
	Faults []tree.Fault
}

// Read applies a stage and --set. It fails only where nothing more could be checked.
func Read(src *source.Source, st Stage, set []string) (*Settings, error) {
	st.Name = cmp.Or(st.Name, DefaultStage)
	root, faults := src.Evaluate(st.Name, nil)
	if faults = append(faults, notAStack(root)...); root == nil || notAStack(root) != nil {
		return nil, tree.Faults(faults)
	}
	overrides, err := st.overrides(root.Get("stages"))
	if err != nil {
		return nil, err
	}
	params := overriding{overrides.Get("params"), set}
	s, err := readSettings(root, overrides, st.Name, params)
	if err != nil {
		return nil, err
	}
	// A CUE stack may compute with its params, so it is evaluated again with the new ones.
	if changed := params.changed(s.Values.Params); src.CUE != nil && len(changed.Fields) > 0 {
		before := root.Get("stages")
		if root, faults = src.Evaluate(st.Name, changed.Rewrite(reference.Escape)); root == nil {
			return nil, tree.Faults(faults)
		}
		if after := root.Get("stages"); digest.Of(tree.Plain(before, tree.AsWritten)) != digest.Of(tree.Plain(after, tree.AsWritten)) {
			faults = append(faults, tree.Fault{At: cmp.Or(after, root).At, Message: "stages may not depend on params"})
		}
		if s, err = readSettings(root, overrides, st.Name, params); err != nil {
			return nil, err
		}
	}
	s.Stack.Dir, s.Faults = src.Dir, append(faults, s.Faults...)
	return s, nil
}

// notAStack recognises a file of another sort, in which every field would be a fault.
func notAStack(root *tree.Node) []tree.Fault {
	switch {
	case root == nil:
		return nil
	case !root.Is(tree.Map):
		return []tree.Fault{{At: root.At, Message: "a stack is a map with name and resources, not " + root.Describe()}}
	case root.Get("apiVersion") != nil && root.Get("kind") != nil && root.Get("name") == nil:
		return []tree.Fault{{At: root.At, Message: "this is a Kubernetes object, not a stack", Fix: "name the file in a resource of kind ManifestSet"}}
	}
	return nil
}

func readSettings(root, overrides *tree.Node, stageName string, params overriding) (*Settings, error) {
	overrides, strays := dropStrays(root, overrides)
	root = overlay(root, overrides)
	s := &Settings{Values: reference.NewScope(map[string]*tree.Node{"stage": tree.NewString(root.At, stageName), "name": tree.NewInvalid(root.At)})}
	// The name may use params, and other params the name: so the params are read without it, and then with it.
	var report tree.Report
	early, err := params.apply(root.Get("params"), s.Values.OnTrial(), new(tree.Report))
	if err != nil {
		return nil, err
	}
	if name := root.Get("name"); name != nil {
		report.Root = root
		resolved := s.Values.WithParams(early).Resolve(name, &report)
		if resolved.Broken && !name.Broken && len(report.Faults) == 0 && !root.Get("params").IsBroken() {
			report.Add(name, "the name needs a value that needs the name, or that has a fault", "")
		}
		s.Values.Stack["name"], root = resolved, root.With("name", resolved)
	}
	resolved, err := params.apply(root.Get("params"), s.Values, &report)
	if err != nil {
		return nil, err
	}
	s.Values.Params = resolved
	s.check(root, &report)
	s.Stack.Stage, s.Faults = stageName, append(strays, report.Faults...)
	return s, nil
}

func (s *Settings) check(root *tree.Node, report *tree.Report) {
	report.Path, report.Root = nil, root
	fields := slices.Clone(root.Fields)
	for i, f := range fields {
		if slices.Contains([]string{"namespace", "cluster", "state"}, f.Key.Text) {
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

// Connection reads a cluster field.
func Connection(n *tree.Node, report *tree.Report) schema.Connection {
	forms := n.GivenKeys("sandbox", "eks")
	if route := n.GivenKeys("context", "kubeconfig"); len(route) > 0 {
		forms = append(forms, route[0])
	}
	if len(forms) > 1 && n.Given() {
		report.Add(forms[0], "cannot go with "+forms[1].Text+": a cluster is a kubeconfig context, a sandbox or an EKS cluster",
			"keep one; in a stage, "+forms[1].Text+": null removes the other")
	}
	return schema.Connection{
		Context:    n.Get("context").String(),
		Kubeconfig: n.Get("kubeconfig").String(),
		Sandbox:    n.Get("sandbox").String(),
		EKS:        schema.EKS{Name: n.Get("eks", "name").String(), Region: n.Get("eks", "region").String(), Profile: n.Get("eks", "profile").String()},
		Registry:   n.Get("registry").String(),
		ID:         n.Get("id").String(),
	}
}

// Paths lists what the fields marked @input hold.
func (s *Settings) Paths() []string {
	var names []string
	for _, r := range s.Root.Get("resources").Entries() {
		definition := shape.Load().Kinds[r.Value.Get("kind").String()]
		for _, f := range r.Value.Entries() {
			if definition != nil && definition.Map().ByName[f.Key.Text] != nil && definition.Map().ByName[f.Key.Text].Input {
				s.Values.Resolve(f.Value, new(tree.Report)).Each(func(n *tree.Node) { names = append(names, n.String()) })
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
