package state

import (
	"testing"

	"github.com/alchemy/alchemy/internal/secret/mask"
)

func TestAnOldWorkloadWithSecretsHidesItsFreeText(t *testing.T) {
	s, err := decode([]byte(`{"version": 1, "stack": "shop", "stage": "default", "key": "a2V5", "clusters": {"c": {}}, "resources": {
		"old":      {"cluster": "c", "secrets": ["PW"], "objects": [{"cluster": "c", "group": "apps", "kind": "Deployment", "name": "a"}]},
		"recorded": {"cluster": "c", "secrets": ["PW"], "objects": [{"cluster": "c", "group": "apps", "kind": "Deployment", "name": "b", "everMasked": []}]},
		"public":   {"cluster": "c", "objects": [{"cluster": "c", "group": "apps", "kind": "Deployment", "name": "c"}]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for id, resource := range s.Resources {
		secret := resource.Objects[0].EverMasked
		if mask.Holds(secret, "spec.template.spec.containers[web].env[PW].value") != (id == "old") || mask.Holds(secret, "spec.template.spec.containers[web].image") {
			t.Errorf("%s hides %v", id, secret)
		}
	}
}
