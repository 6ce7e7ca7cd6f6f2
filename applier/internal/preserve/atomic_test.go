package preserve

import (
	"encoding/json"
	"reflect"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

func TestBothSidesChangeAnAtomicList(t *testing.T) {
	for name, c := range map[string]struct{ before, ours, live, want string }{
		"order":           {"[v1, x]", "[v2, x]", "[v1, added, x]", "[v2, added, x]"},
		"added in front":  {"[a]", "[a, b]", "[added, a]", "[added, a, b]"},
		"added by both":   {"[a]", "[a, b, c]", "[a, b]", "[a, b, c]"},
		"removed by them": {"[a, b]", "[a, b, c]", "[b]", "[b, c]"},
		"edited by both":  {"[v1, x]", "[v2, x]", "[v3, x]", "[v3, x]"},
		"one item":        {"[{host: one, path: /, to: stable}]", "[{host: two, path: /, to: stable}]", "[{host: one, path: /, to: canary}]", "[{host: two, path: /, to: canary}]"},
		"defaulted and removed": {
			"[{port: 22}, {port: 80}]", "[{port: 80}]",
			"[{port: 9}, {port: 22, protocol: TCP}, {port: 80, protocol: TCP}]", "[{port: 9}, {port: 80, protocol: TCP}]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			body := func(items string) (body map[string]any) {
				managed := "{manager: them, operation: Update, fieldsType: FieldsV1, fieldsV1: {'f:items': {}}}"
				if err := yaml.Unmarshal([]byte("{metadata: {managedFields: ["+managed+"]}, items: "+items+"}"), &body); err != nil {
					t.Fatal(err)
				}
				return body
			}
			rules := &model.Ignore{Managers: []string{"them"}, Declared: body(c.before), Digest: func(value any) string {
				text, _ := json.Marshal(value)
				return string(text)
			}}
			rules.Atomic = Atomic(rules, nil, &kube.Object{Object: body(c.before)})
			if got, _ := Ignored(body(c.ours), &kube.Object{Object: body(c.live)}, rules); !reflect.DeepEqual(got["items"], body(c.want)["items"]) {
				t.Errorf("got %v, want %s", got["items"], c.want)
			}
		})
	}
}
