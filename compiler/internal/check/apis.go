package check

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// builtinType is nil for a kind that the client libraries have no type for.
func builtinType(kind kubeschema.GroupVersionKind) reflect.Type {
	switch kind {
	case object.CRD.WithVersion("v1"):
		return reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()
	case object.CRD.WithVersion("v1beta1"):
		return reflect.TypeFor[apiextensionsv1beta1.CustomResourceDefinition]()
	}
	return scheme.Scheme.AllKnownTypes()[kind]
}

// removal is the first release 1.minor that does not serve an API.
type removal struct {
	minor       int
	replacement string
}

// droppedTypes has the removed APIs whose types cannot say so, being gone from the libraries or never marked.
var droppedTypes = map[string]removal{
	"extensions/v1beta1 PodSecurityPolicy":                  {minor: 16},
	"policy/v1beta1 PodSecurityPolicy":                      {minor: 25},
	"autoscaling/v2beta1 HorizontalPodAutoscaler":           {25, "autoscaling/v2"},
	"autoscaling/v2beta2 HorizontalPodAutoscaler":           {26, "autoscaling/v2"},
	"batch/v2alpha1 CronJob":                                {21, "batch/v1"},
	"apiregistration.k8s.io/v1beta1 APIService":             {22, "apiregistration.k8s.io/v1"},
	"scheduling.k8s.io/v1alpha1 PriorityClass":              {23, "scheduling.k8s.io/v1"},
	"node.k8s.io/v1alpha1 RuntimeClass":                     {24, "node.k8s.io/v1"},
	"rbac.authorization.k8s.io/v1alpha1 Role":               {23, "rbac.authorization.k8s.io/v1"},
	"rbac.authorization.k8s.io/v1alpha1 RoleBinding":        {23, "rbac.authorization.k8s.io/v1"},
	"rbac.authorization.k8s.io/v1alpha1 ClusterRole":        {23, "rbac.authorization.k8s.io/v1"},
	"rbac.authorization.k8s.io/v1alpha1 ClusterRoleBinding": {23, "rbac.authorization.k8s.io/v1"},
}

// removalOf is nil for an API with no end in sight.
func removalOf(kind kubeschema.GroupVersionKind, goType reflect.Type) *removal {
	if dropped, ok := droppedTypes[kind.GroupVersion().String()+" "+kind.Kind]; ok {
		return &dropped
	}
	if goType == nil {
		return nil
	}
	dated, ok := reflect.New(goType).Interface().(interface{ APILifecycleRemoved() (major, minor int) })
	if !ok {
		return nil
	}
	// A date after the libraries' own release is only a plan.
	if _, minor := dated.APILifecycleRemoved(); minor <= librariesMinor {
		return &removal{minor, stableVersion(kind.Kind)}
	}
	return nil
}

func (r *removal) explain(kind kubeschema.GroupVersionKind) string {
	message := fmt.Sprintf("%s %s was removed in Kubernetes 1.%d", kind.GroupVersion(), kind.Kind, r.minor)
	if r.replacement != "" {
		message += "; use " + r.replacement
	}
	return message
}

// stableVersion is the newest apiVersion of a built-in kind that is neither alpha nor beta, or empty.
func stableVersion(name string) string {
	if name == object.CRD.Kind {
		return apiextensionsv1.SchemeGroupVersion.String()
	}
	best := ""
	for _, kind := range stableKinds() {
		if kind.Kind == name {
			best = max(best, kind.GroupVersion().String())
		}
	}
	return best
}

func stableKinds() []kubeschema.GroupVersionKind {
	return slices.DeleteFunc(objectKinds(), func(kind kubeschema.GroupVersionKind) bool { return len(kind.Version) != len("v1") })
}

// objectKinds are the client libraries' kinds, less those of lists and options.
func objectKinds() []kubeschema.GroupVersionKind {
	var kinds []kubeschema.GroupVersionKind
	for kind, t := range scheme.Scheme.AllKnownTypes() {
		if _, isObject := t.FieldByName("ObjectMeta"); isObject {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// isReserved is true for a group that no CRD can add to, since a CRD's group must have a dot.
func isReserved(group string) bool { return !strings.Contains(group, ".") }

func noSuchKind(root node, kind kubeschema.GroupVersionKind) {
	if right := stableVersion(kind.Kind); right != "" {
		root.field("apiVersion").fail("%s has no kind %s; use %s", kind.GroupVersion(), kind.Kind, right)
		return
	}
	var names []string
	for _, known := range stableKinds() {
		names = append(names, known.Kind)
	}
	root.field("kind").fail("%s has no kind %s%s", kind.GroupVersion(), kind.Kind, didYouMean(kind.Kind, names))
}
