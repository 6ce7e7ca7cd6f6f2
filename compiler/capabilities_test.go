package compiler

import (
	"os"
	"testing"
	"testing/fstest"
)

func TestVetRendersWithTheKindsThatAClusterServes(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"alchemy.yaml":   {Data: []byte("name: shop\nresources: {app: {kind: HelmChart, chart: ./app}}")},
		"app/Chart.yaml": {Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")},
		"app/templates/budget.yaml": {Data: []byte(`
apiVersion: policy/{{ if .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }}v1{{ else }}v1beta1{{ end }}
kind: PodDisruptionBudget
metadata: {name: app}`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, release := range []string{"", "1.20"} {
		if _, err := Vet(t.Context(), dir, Options{KubeVersion: release}); err != nil {
			t.Errorf("for Kubernetes %q: %v", release, err)
		}
	}
}
