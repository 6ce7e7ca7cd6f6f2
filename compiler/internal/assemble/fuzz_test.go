package assemble

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/compiler/internal/builtin"
	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/schema"
)

// FuzzStack takes any text through the walker and on to a plan, which must be one that ReadPlan accepts.
func FuzzStack(f *testing.F) {
	f.Add("name: a\nparams: {p: &p {a: 1.10, b: [yes, ~]}, q: {<<: *p}}\nstages: {default: {resources: {a: {port: 1}}}}\nresources:\n  a: {kind: Deployment, image: a, env: {A: '${secret.A}'}}\n")
	f.Add("name: a\nresources:\n  a: {kind: Job, image: '${b.uid}', podTemplate: {spec: {containers: [{name: a, env: [{name: b}]}]}}}\n  b: {kind: Manifest, manifest: {apiVersion: v1, kind: A, metadata: {name: a}}}\n")
	f.Add("a: {b: ${c.d}}\n? [a]\n: !!binary aGk=\n")
	f.Fuzz(func(t *testing.T, text string) {
		root, diags := tree.ParseYAML("", []byte(text))
		if root == nil && len(diags) == 0 {
			t.Fatal("no tree and no error")
		}
		// A stack that names files or charts could lead anywhere.
		if root.Get("include") != nil || root.Get("kinds") != nil {
			return
		}
		s, err := settings.Read(t.Context(), source.Of("", usercue.Data{Root: root, Diagnostics: diags}), settings.Stage{}, nil)
		if err != nil || !hasOnlyPlainKinds(s) {
			return
		}
		result := Plan(t.Context(), s, Options{Sources: builtin.Sources{Fetcher: fetch.New(fetch.Options{})}})
		if len(result.Diagnostics) > 0 {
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

func hasOnlyPlainKinds(s *settings.Settings) bool {
	for _, r := range s.Root.Get("resources").Entries() {
		if kind := r.Value.Get("kind").String(); r.Value.Is(tree.String) || strings.Contains(kind, "$") || kind == "HelmChart" || len(s.Paths(r.Value)) > 0 {
			return false
		}
	}
	return true
}
