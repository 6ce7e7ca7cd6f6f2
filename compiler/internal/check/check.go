// Package check finds, with no cluster, the errors for which an API server
// would refuse an object. Where it cannot be sure, it passes the object.
package check

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/alchemy/alchemy/internal/k8s/kubeversion"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// Problem is one error in one object.
type Problem struct {
	// Object is an index into the objects that were checked.
	Object int
	// Path leads into the body, with list indexes as digits.
	Path    []string
	Message string
	// InKey means that the last name of the path is wrong, and not its value.
	InKey bool
}

// Objects checks all of one stack's objects for a release of Kubernetes, by default
// the client libraries'. The notes say what it could not check. Late values are not validated.
// crds are for the kinds that the stack does not define itself.
func Objects(objects []schema.Object, kubeVersion string, crds ...schema.Object) (problems []Problem, notes []string, err error) {
	release, err := kubeversion.Parse(kubeVersion)
	if err != nil {
		return nil, nil, err
	}
	c := &checker{release: release, definitions: definitionsIn(crds)}
	if c.isAhead() {
		c.note("Kubernetes %d.%d is newer than the %s that Alchemy knows, so unknown fields and kinds pass", release.Major(), release.Minor(), kubeversion.Libraries)
	}
	maps.Copy(c.definitions, definitionsIn(objects))
	for i, o := range objects {
		for _, problem := range c.object(o) {
			problem.Object = i
			problems = append(problems, problem)
		}
	}
	return problems, c.notes, nil
}

func definitionsIn(objects []schema.Object) map[kubeschema.GroupKind][]*definition {
	definitions := map[kubeschema.GroupKind][]*definition{}
	for _, o := range objects {
		if defined := object.Defined(o.Body); defined != nil {
			definitions[defined.GroupKind()] = append(definitions[defined.GroupKind()], newDefinition(defined, o.Body))
		}
	}
	return definitions
}

type checker struct {
	release     *version.Version
	definitions map[kubeschema.GroupKind][]*definition
	notes       []string
}

func (c *checker) object(o schema.Object) []Problem {
	root := rootOf(o)
	kind := (&unstructured.Unstructured{Object: o.Body}).GroupVersionKind()
	namespaced, _ := object.BuiltinScope(kind.GroupKind())
	definitions := c.definitions[kind.GroupKind()]
	goType := builtinType(kind)
	switch removal := removalOf(kind, goType); {
	case len(definitions) > 0:
		namespaced = definitions[0].Namespaced
		c.checkType(root.field("metadata"), reflect.TypeFor[metav1.ObjectMeta]())
		root.field("metadata", "name").must(subdomain)
		c.custom(root, kind, definitions)
	case removal != nil && c.atLeast(removal.minor):
		root.field("apiVersion").fail("%s", removal.explain(kind))
	case goType != nil:
		c.checkType(root, goType)
		root.field("metadata", "name").must(c.nameRule(kind.GroupKind()))
		checkKind(root, kind.GroupKind())
	case removal == nil && isReserved(kind.Group) && !c.isAhead():
		noSuchKind(root, kind)
	default:
		c.checkType(root.field("metadata"), reflect.TypeFor[metav1.ObjectMeta]())
		c.note("%s (%s) is not checked: its schema is not known, and the stack has no CRD for it", kind.Kind, kind.GroupVersion())
	}
	if namespace := root.field("metadata", "namespace"); namespaced && namespace.value != "" {
		namespace.must(dnsLabel)
	}
	checkMetadata(root.field("metadata"))
	slices.SortStableFunc(root.report.problems, func(a, b Problem) int { return slices.Compare(a.Path, b.Path) })
	return root.report.problems
}

func (c *checker) atLeast(minor int) bool {
	return c.release.Major() > 1 || int(c.release.Minor()) >= minor
}

var librariesMinor = int(version.MustParse(kubeversion.Libraries).Minor())

// isAhead is true for a release that may have fields and kinds that the libraries lack.
func (c *checker) isAhead() bool { return c.atLeast(librariesMinor + 1) }

func (c *checker) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(c.notes, note) {
		c.notes = append(c.notes, note)
	}
}
