package compiler

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// settings is the top level of one stage of a stack, checked and with its references filled in.
type settings struct {
	stack schema.Stack
	// root has the resources as written, with the stage's overrides.
	root   *tree.Node
	values scope
	faults []tree.Fault
}

// settle applies a stage and --set. It fails only where nothing more could be checked.
func (src *source) settle(st stage, set []string) (*settings, error) {
	st.name = cmp.Or(st.name, defaultStage)
	root, faults := src.evaluate(st.name, nil)
	if faults = append(faults, notAStack(root)...); root == nil || notAStack(root) != nil {
		return nil, newErrors(faults)
	}
	overrides, err := st.overrides(root.Get("stages"))
	if err != nil {
		return nil, err
	}
	params := overriding{overrides.Get("params"), set}
	s, err := readSettings(root, overrides, st.name, params)
	if err != nil {
		return nil, err
	}
	// A CUE stack may compute with its params, so it is evaluated again with the new ones.
	if changed := params.changed(s.values.params); src.cue != nil && len(changed.Fields) > 0 {
		before := root.Get("stages")
		if root, faults = src.evaluate(st.name, changed.Rewrite(escape)); root == nil {
			return nil, newErrors(faults)
		}
		if after := root.Get("stages"); digest(tree.Plain(before, tree.AsWritten)) != digest(tree.Plain(after, tree.AsWritten)) {
			faults = append(faults, tree.Fault{At: cmp.Or(after, root).At, Message: "stages may not depend on params"})
		}
		if s, err = readSettings(root, overrides, st.name, params); err != nil {
			return nil, err
		}
	}
	s.stack.Dir, s.faults = src.dir, append(faults, s.faults...)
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

func readSettings(root, overrides *tree.Node, stageName string, params overriding) (*settings, error) {
	overrides, strays := dropStrays(root, overrides)
	root = overlay(root, overrides)
	s := &settings{values: scope{
		stack: map[string]*tree.Node{"stage": tree.NewString(root.At, stageName), "name": tree.NewInvalid(root.At)},
		added: new(atomic.Int64), tried: new(atomic.Int64),
	}}
	// The name may use params, and other params the name: so the params are read without it, and then with it.
	var report tree.Report
	early, err := params.apply(root.Get("params"), s.values.onTrial(), new(tree.Report))
	if err != nil {
		return nil, err
	}
	if name := root.Get("name"); name != nil {
		report.Root = root
		resolved := s.values.withParams(early).resolve(name, &report)
		if resolved.Broken && !name.Broken && len(report.Faults) == 0 && !root.Get("params").IsBroken() {
			report.Add(name, "the name needs a value that needs the name, or that has a fault", "")
		}
		s.values.stack["name"], root = resolved, root.With("name", resolved)
	}
	resolved, err := params.apply(root.Get("params"), s.values, &report)
	if err != nil {
		return nil, err
	}
	s.values.params = resolved
	s.check(root, &report)
	s.stack.Stage, s.faults = stageName, append(strays, report.Faults...)
	return s, nil
}

func (s *settings) check(root *tree.Node, report *tree.Report) {
	report.Path, report.Root = nil, root
	fields := slices.Clone(root.Fields)
	for i, f := range fields {
		if slices.Contains([]string{"namespace", "cluster", "state"}, f.Key.Text) {
			fields[i].Value = s.values.resolve(f.Value, report)
		}
	}
	root = tree.NewMap(root.At, fields)
	if state := root.Get("state"); state == nil || state.Is(tree.Null) {
		root = root.With("state", tree.NewMap(root.At, nil))
	}
	report.Root = root
	checker := shape.Checker{Report: report, Inherited: map[string]*tree.Node{"cluster": root.Get("cluster")}}
	s.root = checker.Check(shape.Load().Settings, root, root)
	report.Root = s.root
	s.values.stack["namespace"] = s.root.Get("namespace")
	s.stack = schema.Stack{
		Name:    s.root.Get("name").String(),
		Cluster: connection(s.root.Get("cluster"), report),
		State: schema.StateLocation{
			Namespace: s.root.Get("state", "namespace").String(),
			Cluster:   connection(s.root.Get("state", "cluster"), report),
		},
	}
}

func connection(n *tree.Node, report *tree.Report) schema.Connection {
	forms := given(n, "sandbox", "eks")
	if route := given(n, "context", "kubeconfig"); len(route) > 0 {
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

// given returns the keys of those of the named fields that the user wrote.
func given(n *tree.Node, names ...string) []*tree.Node {
	var keys []*tree.Node
	for _, name := range names {
		if f := n.Field(name); f.Value.Given() {
			keys = append(keys, f.Key)
		}
	}
	return keys
}
