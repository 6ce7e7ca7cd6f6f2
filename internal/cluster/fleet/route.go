package fleet

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/alchemy/alchemy/internal/cluster/sandbox"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// route is a connection with the user's flags applied.
type route struct {
	connection schema.Connection
	// kubeconfig is the file to read, and dir the folder that a relative one was found from.
	kubeconfig, dir string
	account         string
	start           bool
}

// named is the route of a connection in the stack.
func (f *Fleet) named(c schema.Connection) route {
	if f.providerOf(c).usesKubeconfig && (c.Kubeconfig == "" || c.Kubeconfig == f.stack.Cluster.Kubeconfig) {
		c.Context = cmp.Or(c.Context, f.options.Context)
	}
	r := f.route(c, f.stack.Dir)
	r.start = r.start || f.options.StartSandboxes
	return r
}

// stored is the route by which a recorded cluster was last reached.
func (f *Fleet) stored(record state.Cluster) route {
	r := f.route(record.Connection, f.stack.Dir)
	// The stack's folder may have moved, or be unknown, as with --stack.
	if _, err := os.Stat(r.kubeconfig); err != nil && record.Dir != "" {
		r = f.route(record.Connection, record.Dir)
	}
	r.account = record.Account
	return r
}

func (f *Fleet) route(c schema.Connection, dir string) route {
	if f.options.Sandbox {
		return route{connection: schema.Connection{Sandbox: sandbox.DefaultName}, start: true}
	}
	c.Registry, c.ID = "", ""
	r := route{connection: c, kubeconfig: cmp.Or(c.Kubeconfig, f.options.Kubeconfig)}
	if c.Kubeconfig != "" && !filepath.IsAbs(c.Kubeconfig) {
		r.dir, _ = filepath.Abs(dir) // with no working directory, reading the file fails and says so
		r.kubeconfig = filepath.Join(r.dir, c.Kubeconfig)
	}
	return r
}
