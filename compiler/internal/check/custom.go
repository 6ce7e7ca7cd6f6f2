package check

import (
	"encoding/json"
	"errors"
	"maps"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// customSchema checks the objects of one version of a CRD, with the server's own code.
// Those packages import each other, and are about a tenth of the program's start-up.
type customSchema struct {
	structure   *structural.Structural
	constraints validation.SchemaValidator
	rules       rules
}

// readSchema takes an entry of a CRD's versions. The release decides which formats are enforced.
func readSchema(served map[string]any, release *version.Version) (*customSchema, error) {
	written := object.Field[map[string]any](served, "schema", "openAPIV3Schema")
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
	structure, err := structural.NewStructural(&internal)
	if err != nil {
		return nil, err
	}
	// The root, like an embedded object, has apiVersion, kind and metadata whatever the schema says.
	structure.XEmbeddedResource = true
	constraints, _, err := validation.NewSchemaValidatorForVersion(&internal, version.MajorMinor(release.Major(), release.Minor()))
	return &customSchema{structure, constraints, newRules(structure)}, err
}

// check takes the server's steps, in its order.
func (s *customSchema) check(root node) {
	checkStructure(root, s.structure, false)
	body := runtime.DeepCopyJSON(root.fields())
	pruning.Prune(body, s.structure, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(body, s.structure)
	defaulting.Default(body, s.structure)
	root.value = body
	checkConstraints(root, s.constraints)
	// The rest needs values of the right types.
	if len(root.report.problems) > 0 {
		return
	}
	for _, repeat := range listtype.ValidateListSetsAndMaps(nil, s.structure, body) {
		if item, _ := root.follow("." + repeat.Field); !mayBeLate(item) {
			item.fail("%s", repeat.ErrorBody())
		}
	}
	s.rules.check(root)
}

// checkStructure finds the wrong types and unknown fields for which an apply is refused before anything is
// pruned. open is true inside a part that preserves unknown fields.
func checkStructure(n node, s *structural.Structural, open bool) {
	if n.value == nil || s == nil {
		return
	}
	want := jsonType(s.Type)
	if s.XIntOrString {
		want = intOrString
	}
	if !n.expect(want) {
		return
	}
	open = open || s.XPreserveUnknownFields
	for _, item := range n.items() {
		checkStructure(item, s.Items, open)
	}
	for name := range n.fields() {
		switch field, known := s.Properties[name]; {
		case s.XEmbeddedResource && (name == "apiVersion" || name == "kind" || name == "metadata"):
		case known:
			checkStructure(n.field(name), &field, open)
		case s.AdditionalProperties != nil:
			checkStructure(n.field(name), s.AdditionalProperties.Structural, open)
		// The server takes any field in an object that lists none.
		case !open && len(s.Properties) > 0:
			n.field(name).failUnknown(maps.Keys(s.Properties))
		}
	}
}
