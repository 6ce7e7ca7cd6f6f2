package fleet

import (
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/cluster/eks"
	"github.com/alchemy/alchemy/internal/cluster/sandbox"
	"github.com/alchemy/alchemy/schema"
)

// form is what sets one way to connect apart from the others.
type form struct {
	// name is the cluster's, or empty for the current context.
	name string
	// usesKubeconfig means that --context applies.
	usesKubeconfig bool
	adapter        func(route) cluster.Adapter
}

// formOf is the one place that knows the forms of connection.
func (f *Fleet) formOf(c schema.Connection) form {
	switch {
	case c.Sandbox != "":
		return form{name: c.Sandbox, adapter: func(r route) cluster.Adapter { return sandbox.Adapter(c.Sandbox, r.start, f.options.Progress) }}
	case c.EKS.Name != "":
		return form{name: c.EKS.Name, adapter: func(r route) cluster.Adapter { return eks.New(c, r.account) }}
	}
	return form{name: c.Context, usesKubeconfig: true, adapter: func(r route) cluster.Adapter {
		c.Kubeconfig = r.kubeconfig
		return cluster.Kubeconfig(c)
	}}
}

func (f *Fleet) adapter(r route) cluster.Adapter { return f.formOf(r.connection).adapter(r) }
