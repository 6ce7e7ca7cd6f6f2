package chart

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/alchemy/alchemy/internal/k8s/kubeversion"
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

// execute returns the output of each template by its name.
func (e Environment) execute(chart *helmchart.Chart, scope chartutil.Values) (map[string]string, error) {
	if e.Lookup == nil {
		return engine.Render(chart, scope)
	}
	return engine.RenderWithClientProvider(chart, scope, lookupClient{env: e})
}

// lookupClient puts Environment.Lookup behind the three methods that Helm's `lookup` calls.
type lookupClient struct {
	dynamic.NamespaceableResourceInterface
	env                         Environment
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
	found, err := c.env.Lookup(c.apiVersion, c.kind, c.namespace, name)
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
