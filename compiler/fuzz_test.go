package compiler

import (
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

func FuzzReferences(f *testing.F) {
	for _, seed := range []string{"${a.b}", "x$${a.b}y${c.d}", "$$${a.b}", "${HOME}${a.}${.b}$", "${a.${b.c}}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var again strings.Builder
		pieces := split(text)
		for _, p := range pieces {
			if p.source == "" && referencePattern.FindString(p.text) == p.text {
				again.WriteString("$")
			}
			again.WriteString(p.text)
		}
		if pieces != nil && again.String() != text {
			t.Errorf("the pieces of %q make %q", text, again.String())
		}
		var report tree.Report
		escaped := escape(tree.NewString(schema.Position{}, text))
		if got := (scope{added: new(atomic.Int64)}).resolve(escaped, &report); got.Text != text || report.Faults != nil {
			t.Errorf("%q came back as %q, with %v", text, got.Text, report.Faults)
		}
	})
}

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
		s, err := (&source{evaluate: func(string, *tree.Node) (*tree.Node, []tree.Fault) { return root, faults }}).settle(stage{}, nil)
		// A stack that names files or charts could lead anywhere.
		if err != nil || len(s.paths()) > 0 || !hasOnlyPlainKinds(s.root) {
			return
		}
		plan, faults := (&compilation{settings: s}).run(t.Context())
		if len(faults) > 0 {
			return
		}
		data, err := json.Marshal(plan)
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
