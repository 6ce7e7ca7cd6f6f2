package chart

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/alchemy/alchemy/internal/k8s/kubeversion"
	"github.com/alchemy/alchemy/internal/source/chart/funcs"
)

// Environment is what a chart can learn of the cluster that it is rendered for.
type Environment struct {
	// An empty KubeVersion is that of the client libraries.
	Namespace, KubeVersion string
	// APIs are the cluster's, as group/version and group/version/Kind. Nil means those of `helm template`.
	APIs      []string
	IsUpgrade bool
	// Revision is .Release.Revision. Zero means 1.
	Revision int
	// AlsoHooks names the events, besides those of install and upgrade, whose hooks are among the objects.
	AlsoHooks []string
	// Funcs says what the functions that generate values return.
	Funcs funcs.Options
	// Lookup is nil offline. It returns a nil map for "not found". For an empty name it returns a list, with "items".
	Lookup func(apiVersion, kind, namespace, name string) (map[string]any, error)
}

// capabilities fails if the chart does not support the release of Kubernetes.
func (e Environment) capabilities(chart *helmchart.Chart) (*chartutil.Capabilities, error) {
	version, err := kubeversion.Parse(e.KubeVersion)
	if err != nil {
		return nil, err
	}
	// A vendor's suffix, such as -eks-1a2b3c, is no pre-release.
	plain := fmt.Sprintf("v%d.%d.%d", version.Major(), version.Minor(), version.Patch())
	if wanted := chart.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, plain) {
		return nil, fmt.Errorf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s", wanted, plain)
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.KubeVersion = chartutil.KubeVersion{
		Version: "v" + version.String(),
		Major:   strconv.Itoa(int(version.Major())),
		Minor:   strconv.Itoa(int(version.Minor())),
	}
	if e.APIs != nil {
		capabilities.APIVersions = slices.Clone(e.APIs)
	}
	return capabilities, nil
}

// testedAPIs has the arguments of .Capabilities.APIVersions.Has. It is global because templates also range over that slice,
// which can carry nothing else. A worker does one render at a time.
var testedAPIs []string

type recordedAPIs []string

func (apis recordedAPIs) Has(name string) bool {
	if !slices.Contains(testedAPIs, name) {
		testedAPIs = append(testedAPIs, name)
	}
	return slices.Contains(apis, name)
}

type recordedCapabilities struct {
	*chartutil.Capabilities
	APIVersions recordedAPIs
}

func recordTests(c *chartutil.Capabilities) *recordedCapabilities {
	testedAPIs = nil
	return &recordedCapabilities{c, recordedAPIs(c.APIVersions)}
}

// lookupClient puts Environment.Lookup, and the rewritten functions, behind the three methods that Helm's `lookup` calls.
type lookupClient struct {
	dynamic.NamespaceableResourceInterface
	lookup                      func(apiVersion, kind, namespace, name string) (map[string]any, error)
	functions                   *funcs.Set
	apiVersion, kind, namespace string
}

func (c lookupClient) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	c.apiVersion, c.kind = apiVersion, kind
	return c, true, nil
}

func (c lookupClient) Namespace(namespace string) dynamic.ResourceInterface {
	c.namespace = namespace
	return c
}

func (c lookupClient) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	var found map[string]any
	var err error
	if c.apiVersion == funcs.APIVersion {
		found = map[string]any{funcs.Field: c.functions.Func(name)}
	} else if c.lookup != nil {
		found, err = c.lookup(c.apiVersion, c.kind, c.namespace, name)
	}
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, apierrors.NewNotFound(kubeschema.GroupResource{}, name)
	}
	return &unstructured.Unstructured{Object: found}, nil
}

func (c lookupClient) List(ctx context.Context, _ metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	found, err := c.Get(ctx, "", metav1.GetOptions{})
	if err != nil || !found.IsList() {
		return &unstructured.UnstructuredList{}, err
	}
	return found.ToList()
}
