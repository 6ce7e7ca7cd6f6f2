package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/alchemy/alchemy/internal/cluster/conda"
)

// TestImport runs scripts that have a cluster, a server for charts, and the real helmfile with Helm 4. Helm 3 is $HELM3.
func TestImport(t *testing.T) {
	params := withSources(t, withNamespaces(t, scriptParams("testdata/import")))
	binary := func(name, spec string) string {
		path, err := conda.Pinned(t.Context(), name, spec)
		if err != nil {
			t.Fatal(err)
		}
		return path
	}
	helm3, helm4, helmfile := binary("helm", "kubernetes-helm=3.19.0"), binary("helm", "kubernetes-helm=4.2.0"), binary("helmfile", "helmfile=1.5.2")
	isolate := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("HELM3", helm3)
		for _, path := range []string{helmfile, helm4} {
			env.Setenv("PATH", filepath.Dir(path)+string(os.PathListSeparator)+env.Getenv("PATH"))
		}
		return isolate(env)
	}
	testscript.Run(t, params)
}
