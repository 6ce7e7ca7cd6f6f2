package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // kubectl's auth providers, such as oidc
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/alchemy/alchemy/schema"
)

const sandboxHint = "use --sandbox to try a local cluster"

// Kubeconfig connects as kubectl does. c.Kubeconfig is absolute, or empty for KUBECONFIG and the defaults.
func Kubeconfig(c schema.Connection) Adapter { return kubeconfig{c} }

type kubeconfig struct{ route schema.Connection }

func (kubeconfig) Cloud() Cloud { return nil }

func (k kubeconfig) Connect(context.Context) (*Access, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.route.Kubeconfig
	rules.MigrationRules = nil     // they write to the user's home
	rules.WarnIfAllMissing = false // it prints
	files := strings.Join(rules.GetLoadingPrecedence(), string(os.PathListSeparator))

	merged, err := rules.Load()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: the kubeconfig %s does not exist; correct the path, or %s", ErrUnreachable, files, sandboxHint)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}

	route := k.route
	if route.Context == "" {
		route.Context = merged.CurrentContext
	}
	if route.Context == "" {
		return inCluster(route, files, merged)
	}
	if merged.Contexts[route.Context] == nil {
		return nil, fmt.Errorf("%w: the kubeconfig %s has no context %q (%s); name another, or %s",
			ErrUnreachable, files, route.Context, listContexts(merged), sandboxHint)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*merged, route.Context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = fmt.Errorf("its cluster %q is not defined", merged.Contexts[route.Context].Cluster)
	}
	if err != nil {
		return nil, fmt.Errorf("context %q of the kubeconfig %s: %w", route.Context, files, err)
	}
	return &Access{Config: config, Name: route.Context, Route: route}, nil
}

// inCluster is the last resort: the ServiceAccount of the pod that Alchemy runs in.
func inCluster(route schema.Connection, files string, merged *clientcmdapi.Config) (*Access, error) {
	config, err := rest.InClusterConfig()
	if errors.Is(err, rest.ErrNotInCluster) || errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no cluster to connect to: the kubeconfig %s has no current context (%s); set KUBECONFIG or --context, or %s",
			files, listContexts(merged), sandboxHint)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the pod's credentials: %w", err)
	}
	return &Access{Config: config, Name: "in-cluster", Route: route}, nil
}

func listContexts(config *clientcmdapi.Config) string {
	if len(config.Contexts) == 0 {
		return "it is empty or missing"
	}
	return "it has " + strings.Join(slices.Sorted(maps.Keys(config.Contexts)), ", ")
}
