package check

import (
	"errors"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// definition is a CRD. A version's schema is read when an object first needs it.
type definition struct {
	*object.Definition
	body    map[string]any
	schemas map[string]*customSchema
}

func newDefinition(defined *object.Definition, body map[string]any) *definition {
	return &definition{defined, body, map[string]*customSchema{}}
}

// custom passes an object that any of its kind's CRDs accepts, since they may be on different clusters.
func (c *checker) custom(root node, kind kubeschema.GroupVersionKind, definitions []*definition) {
	var problems []Problem
	for _, d := range definitions {
		trial := node{value: root.value, report: &report{lateValues: root.report.lateValues}}
		if err := d.check(trial, kind.Version, c.release); err != nil {
			c.note("%s (%s) is not checked: %v", kind.Kind, kind.GroupVersion(), err)
		}
		problems = trial.report.problems
		if len(problems) == 0 {
			return
		}
	}
	root.report.problems = append(root.report.problems, problems...)
}

func (d *definition) check(root node, version string, release *utilversion.Version) error {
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
		s, err := readSchema(served, release)
		if err != nil {
			return err
		}
		d.schemas[version] = s
	}
	// The server drops a status that has its own subresource.
	if object.Field[map[string]any](served, "subresources", "status") != nil {
		body := maps.Clone(root.fields())
		delete(body, "status")
		root.value = body
	}
	d.schemas[version].check(root)
	return nil
}
