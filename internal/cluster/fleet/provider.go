package fleet

import (
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/cluster/eks"
	"github.com/alchemy/alchemy/internal/cluster/sandbox"
	"github.com/alchemy/alchemy/schema"
)

// provider is what differs between the types of connection.
type provider struct {
	// name is the cluster's, or empty for the current context.
	name string
	// usesKubeconfig means that --context applies.
	usesKubeconfig bool
	adapter        func(route) cluster.Adapter
}

// providerOf is the one place that knows the types of connection.
func (f *Fleet) providerOf(c schema.Connection) provider {
	switch {
	case c.Sandbox != "":
		return provider{name: c.Sandbox, adapter: func(r route) cluster.Adapter { return sandbox.Adapter(c.Sandbox, r.start, f.options.Progress) }}
	case c.EKS.Name != "":
		return provider{name: c.EKS.Name, adapter: func(r route) cluster.Adapter { return eks.New(c, r.account) }}
	}
	return provider{name: c.Context, usesKubeconfig: true, adapter: func(r route) cluster.Adapter {
		c.Kubeconfig = r.kubeconfig
		return cluster.Kubeconfig(c)
	}}
}

func (f *Fleet) adapter(r route) cluster.Adapter { return f.providerOf(r.connection).adapter(r) }
