package assemble

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// FuzzStack takes any text through the walker and on to a plan, which must be one that ReadPlan accepts.
func FuzzStack(f *testing.F) {
	f.Add("name: a\nparams: {p: &p {a: 1.10, b: [yes, ~]}, q: {<<: *p}}\nstages: {default: {resources: {a: {port: 1}}}}\nresources:\n  a: {kind: Deployment, image: a, env: {A: '${secret.A}'}}\n")
	f.Add("name: a\nresources:\n  a: {kind: Job, image: '${b.uid}', podTemplate: {spec: {containers: [{name: a, env: [{name: b}]}]}}}\n  b: {kind: Manifest, manifest: {apiVersion: v1, kind: A, metadata: {name: a}}}\n")
	f.Add("a: {b: ${c.d}}\n? [a]\n: !!binary aGk=\n")
	f.Fuzz(func(t *testing.T, text string) {
		root, faults := tree.ParseYAML("", []byte(text))
		if root == nil && len(faults) == 0 {
			t.Fatal("no tree and no fault")
		}
		s, err := settings.Read(&source.Source{Evaluate: func(string, *tree.Node) (*tree.Node, []tree.Fault) { return root, faults }}, settings.Stage{}, nil)
		// A stack that names files or charts could lead anywhere.
		if err != nil || len(s.Paths()) > 0 || !hasOnlyPlainKinds(s.Root) {
			return
		}
		result := Plan(t.Context(), s, Options{})
		if len(result.Faults) > 0 {
			return
		}
		data, err := json.Marshal(result.Plan)
		if err == nil {
			_, err = schema.ReadPlan(data)
		}
		if err != nil {
			t.Error(err)
		}
	})
}

func hasOnlyPlainKinds(root *tree.Node) bool {
	for _, r := range root.Get("resources").Entries() {
		if kind := r.Value.Get("kind").String(); r.Value.Is(tree.String) || strings.Contains(kind, "$") || kind == "HelmChart" {
			return false
		}
	}
	return true
}
