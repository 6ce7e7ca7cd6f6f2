package check

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/internal/object"
)

// definition is a CRD. A version's schema is read when an object first needs it.
type definition struct {
	*object.Definition
	body    map[string]any
	schemas map[string]*structural.Structural
	rules   map[string]rules
}

func newDefinition(defined *object.Definition, body map[string]any) *definition {
	return &definition{defined, body, map[string]*structural.Structural{}, map[string]rules{}}
}

// custom passes an object that any of its kind's CRDs accepts, since they may be on different clusters.
func (c *checker) custom(root node, kind kubeschema.GroupVersionKind, definitions []*definition) {
	var problems []Problem
	for _, d := range definitions {
		trial := node{value: root.value, report: &report{holes: root.report.holes}}
		if err := d.check(trial, kind.Version); err != nil {
			c.note("%s (%s) is not checked: %v", kind.Kind, kind.GroupVersion(), err)
		}
		if problems = trial.report.problems; len(problems) == 0 {
			return
		}
	}
	root.report.problems = append(root.report.problems, problems...)
}

func (d *definition) check(root node, version string) error {
	if object.Field[string](d.body, "apiVersion") != apiextensionsv1.SchemeGroupVersion.String() {
		return errors.New("its CRD has an old apiVersion")
	}
	if !slices.Contains(d.Versions, version) {
		root.field("apiVersion").fail("the CRD of %s does not serve %s; it serves: %s", d.Kind, version, strings.Join(d.Versions, ", "))
		return nil
	}
	versions := object.Items(d.body, "spec", "versions")
	served := versions[slices.IndexFunc(versions, func(v map[string]any) bool { return object.Field[string](v, "name") == version })]
	if d.schemas[version] == nil {
		s, err := readSchema(served)
		if err != nil {
			return err
		}
		d.schemas[version], d.rules[version] = s, newRules(s)
	}
	// The server drops a status that has its own subresource.
	if object.Field[map[string]any](served, "subresources", "status") != nil {
		body := maps.Clone(root.fields())
		delete(body, "status")
		root.value = body
	}
	// As on the server, the rules need values of the right types.
	if conform(root, d.schemas[version], false); len(root.report.problems) == 0 {
		d.rules[version].check(root)
	}
	return nil
}

func readSchema(version map[string]any) (*structural.Structural, error) {
	written := object.Field[map[string]any](version, "schema", "openAPIV3Schema")
	if written == nil {
		return nil, errors.New("its CRD has no schema")
	}
	text, err := json.Marshal(written)
	if err != nil {
		return nil, err
	}
	var external apiextensionsv1.JSONSchemaProps
	if err := json.Unmarshal(text, &external); err != nil {
		return nil, err
	}
	var internal apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &internal, nil); err != nil {
		return nil, err
	}
	s, err := structural.NewStructural(&internal)
	if err != nil {
		return nil, err
	}
	// The root, like an embedded object, has apiVersion, kind and metadata whatever the schema says.
	s.XEmbeddedResource = true
	return s, nil
}
