package resolve

import (
	"context"
	"sync"
	"time"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/render"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// chartCluster answers one chart's questions. It asks the cluster each once, so that all renders of the chart see the same.
type chartCluster struct {
	cluster *clusters.Cluster
	// since is how recent discovery must be, and newAPIs are those that the run installs before the chart.
	since        time.Time
	newAPIs      []string
	secretFields func(context.Context, model.ObjectID, *kube.Object) ([]string, error)
	answers      sync.Map
}

func (c *chartCluster) Capabilities(ctx context.Context) (version string, names []string, err error) {
	var apis *kube.APIs
	err = parallel.Do(
		func() (err error) { apis, err = c.cluster.Client.APIsSince(ctx, c.since); return err },
		func() (err error) { version, err = c.cluster.Client.Version(ctx); return err },
	)
	if err != nil {
		return "", nil, err
	}
	return version, append(apis.Names(), c.newAPIs...), nil
}

func (c *chartCluster) Lookup(ctx context.Context, kind kubeschema.GroupVersionKind, namespace, name string) ([]render.Found, error) {
	type question struct {
		kind            kubeschema.GroupVersionKind
		namespace, name string
	}
	answer, _ := c.answers.LoadOrStore(question{kind, namespace, name}, sync.OnceValues(func() ([]render.Found, error) {
		objects, err := c.read(ctx, kind, namespace, name)
		if objects == nil || err != nil {
			return nil, err
		}
		found := make([]render.Found, len(objects))
		for n, o := range objects {
			found[n].Body = o.Object
			if found[n].SecretFields, err = c.secretFields(ctx, model.ObjectID{Cluster: c.cluster.Label, Key: object.KeyOf(o.Object)}, o); err != nil {
				return nil, err
			}
		}
		return found, nil
	}))
	return answer.(func() ([]render.Found, error))()
}

func (c *chartCluster) read(ctx context.Context, kind kubeschema.GroupVersionKind, namespace, name string) ([]*kube.Object, error) {
	apis, err := c.cluster.Client.APIsSince(ctx, c.since)
	if err != nil {
		return nil, err
	}
	return c.cluster.Client.NoRetryOnForbidden().Lookup(ctx, apis, kind, namespace, name)
}

// secretFieldsOf lists the fields of a live object that this run, this stack or another stack marks as secret.
func (r *Resolver) secretFieldsOf(ctx context.Context, id model.ObjectID, live *kube.Object) (paths []string, err error) {
	if rendered, found := r.secretFields.Load(id); found {
		paths = rendered.([]string)
	}
	entries := r.Recorded.EntriesFor(id)
	for _, entry := range entries {
		paths = list.Union(paths, entry.Masked)
	}
	if len(entries) > 0 || id.Is(object.Secret) || !model.ManagedByAlchemy(live) {
		return paths, nil
	}
	others, err := r.Others(ctx, id)
	for _, other := range others.On(id) {
		paths = list.Union(paths, other.Masked)
	}
	return paths, err
}
