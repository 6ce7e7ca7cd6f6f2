package state

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// Each testdata/v*.secret.yaml is a state as a release stored it. None is ever edited or removed.
// The JSON beside it is all that it holds, in today's format.
func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	fixtures, err := filepath.Glob("testdata/v*.secret.yaml")
	if must(t, err); len(fixtures) != Version {
		t.Fatalf("%d fixtures for %d formats", len(fixtures), Version)
	}
	for _, fixture := range fixtures {
		stored, err := os.ReadFile(fixture)
		must(t, err)
		expected, err := os.ReadFile(strings.TrimSuffix(fixture, "secret.yaml") + "json")
		must(t, err)
		head := &kube.Object{}
		must(t, yaml.Unmarshal(stored, head))
		s, err := assemble(head, nil)
		must(t, err)
		opened, err := json.Marshal(s)
		must(t, err)
		var got, want map[string]json.RawMessage
		var compact bytes.Buffer
		must(t, json.Compact(&compact, expected))
		must(t, json.Unmarshal(compact.Bytes(), &want))
		if must(t, json.Unmarshal(opened, &got)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s opens as\n%s", fixture, opened)
		}
	}
}

func TestNoDamageReadsAsAnEmptyState(t *testing.T) {
	const head = `{"version":1,"stack":"s","stage":"d","key":"aw==","clusters":{"c1":{}},"resources":`
	for _, text := range []string{
		"", "null", "{}", `{"version":1}`, head + `null}`, head + `{"a":null}}`, head + `{"a":{"cluster":"c2"}}}`,
		head + `{"a":{"cluster":"c1","objects":[null]}}}`, head + `{"a":{"cluster":"c1","cloud":[{"cluster":"c2"}]}}}`,
	} {
		if _, err := decode([]byte(text)); err == nil {
			t.Errorf("%s was read", text)
		}
	}
	_, err := decode([]byte(head + "{}}"))
	must(t, err)
}

func FuzzDecode(f *testing.F) {
	seed, err := os.ReadFile("testdata/v1.json")
	must(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text []byte) {
		s, err := decode(text)
		if err != nil {
			return
		}
		again, err := json.Marshal(s)
		must(t, err)
		if reread, err := decode(again); err != nil || !reflect.DeepEqual(reread.IDs(), s.IDs()) {
			t.Errorf("a state that was read does not survive a save: %v", err)
		}
	})
}
