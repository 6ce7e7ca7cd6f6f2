package managers

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/internal/k8s/kube"
)

func TestChangedBy(t *testing.T) {
	var live kube.Object
	if err := yaml.Unmarshal([]byte(`
data: {first: a, last: b, other: c, ours: d}
spec: {selector: {app: web}}
metadata:
  managedFields:
  - {manager: alchemy, operation: Apply, fieldsType: FieldsV1, fieldsV1: {"f:data": {"f:ours": {}}}}
  - {manager: creator, operation: Update, fieldsType: FieldsV1, fieldsV1: {"f:data": {}, "f:spec": {"f:selector": {}}}}
  - {manager: editor, operation: Update, fieldsType: FieldsV1, fieldsV1: {"f:data": {"f:first": {}, "f:last": {}}}}
  - {manager: operator, operation: Update, fieldsType: FieldsV1, fieldsV1: {"f:data": {"f:other": {}}}}
`), &live.Object); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"data.first": "editor", "data.last": "editor", "data": "editor", "data.other": "operator", "data.ours": "", "data.new": "", "spec.selector.app": "creator",
	} {
		if got := ChangedBy(&live, path); got != want {
			t.Errorf("%s was changed by %q, want %q", path, got, want)
		}
	}
}
