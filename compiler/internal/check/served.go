package check

import (
	"reflect"
	"slices"
	"strings"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/internal/k8s/kubeversion"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// APIs lists what a release serves by default, as group/version and group/version/Kind.
// Charts to be checked must be rendered with it: `helm template` lists no kinds,
// which makes many charts fall back on an API that was removed long ago.
func APIs(kubeVersion string) ([]string, error) {
	release, err := kubeversion.Parse(kubeVersion)
	if err != nil {
		return nil, err
	}
	c := &checker{release: release}
	kinds := append(objectKinds(), object.CRD.WithVersion("v1"), object.CRD.WithVersion("v1beta1"), object.APIService.WithVersion("v1"))
	for dropped := range droppedTypes {
		apiVersion, kind, _ := strings.Cut(dropped, " ")
		kinds = append(kinds, kubeschema.FromAPIVersionAndKind(apiVersion, kind))
	}
	var apis []string
	for _, kind := range kinds {
		if c.servesByDefault(kind) {
			apis = append(apis, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
		}
	}
	slices.Sort(apis)
	return slices.Compact(apis), nil
}

func (c *checker) servesByDefault(kind kubeschema.GroupVersionKind) bool {
	goType := builtinType(kind)
	if removal := removalOf(kind, goType); strings.Contains(kind.Version, "alpha") || removal != nil && c.atLeast(removal.minor) {
		return false
	}
	introduced := 0
	if goType != nil {
		if dated, ok := reflect.New(goType).Interface().(interface{ APILifecycleIntroduced() (major, minor int) }); ok {
			_, introduced = dated.APILifecycleIntroduced()
		}
	}
	// Beta APIs that came with 1.24 or later are off by default.
	return c.atLeast(introduced) && (introduced < 24 || !strings.Contains(kind.Version, "beta"))
}
