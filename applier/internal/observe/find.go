package observe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// readWhole has the kinds whose bodies a guard or a warning looks into.
var readWhole = append(slices.Clone(object.Interceptors), object.Service, object.StatefulSet, object.Job, object.CRD, object.Volume)

// Find looks for recorded objects, on clusters that the plan may no longer name.
func (o Observer) Find(ctx context.Context, entries []state.Entry) (map[model.ObjectID]model.Found, error) {
	var mu sync.Mutex
	all := map[model.ObjectID]model.Found{}
	byCluster := list.GroupBy(entries, func(c state.Entry) string { return c.Cluster })
	err := parallel.Each(slices.Collect(maps.Keys(byCluster)), func(label string) error {
		found, err := o.findOn(ctx, label, byCluster[label])
		mu.Lock()
		defer mu.Unlock()
		for n := range found {
			all[model.IDOf(&byCluster[label][n])] = found[n]
		}
		return err
	})
	return all, err
}

func (o Observer) findOn(ctx context.Context, label string, entries []state.Entry) ([]model.Found, error) {
	c, err := o.Clusters.Reach(ctx, label)
	switch {
	case errors.Is(err, cluster.ErrGone):
		return slices.Repeat([]model.Found{{ClusterGone: o.Clusters.Record(label).Name}}, len(entries)), nil
	case errors.Is(err, cluster.ErrUnreachable):
		return slices.Repeat([]model.Found{{Err: err}}, len(entries)), nil
	case err != nil:
		return nil, err
	}
	apis, err := c.Client.APIs(ctx)
	if err != nil {
		return nil, err
	}
	found := make([]model.Found, len(entries))
	reads := map[int]*kube.Read{}
	var batch []*kube.Read
	for n, entry := range entries {
		found[n].Reached = true
		found[n].Ref, found[n].Err = o.address(ctx, c, apis, entry)
		if found[n].Ref.Plural != "" {
			reads[n] = &kube.Read{Ref: found[n].Ref, Detail: kube.Detail(entry.Is(readWhole...)), Expected: true}
			batch = append(batch, reads[n])
		}
	}
	c.Client.ReadAll(ctx, batch)
	for n, read := range reads {
		found[n].Live, found[n].Err = read.Object, read.Err
		if read.Object != nil {
			found[n].TakenBackBy, found[n].Err = takenBackByHelm(ctx, c, &entries[n], read.Object)
		}
	}
	return found, context.Cause(ctx)
}

// address finds where a recorded object is served now. It is zero if the kind is gone,
// which takes complete discovery that lacks it, and no CRD that defines it.
func (o Observer) address(ctx context.Context, c *clusters.Cluster, apis *kube.APIs, entry state.Entry) (kube.Ref, error) {
	if resource, served := apis.Served(entry.GroupKind().WithVersion(entry.Version)); served {
		return resource.In(entry.Namespace).Named(entry.Name), nil
	}
	if apis.Down(entry.Group) {
		return kube.Ref{}, fmt.Errorf("the API %s is down, so the object may still exist", entry.Group)
	}
	crds, err := c.CachedList(ctx, kube.CRDs.In(""), "")
	if apierrors.IsForbidden(err) {
		o.Out.Warn("", "%s is no longer served, and is taken for gone; you may not list CRDs to make sure", entry.Kind)
		return kube.Ref{}, nil
	}
	for _, crd := range crds {
		if object.Defined(crd.Object).GroupKind() == entry.GroupKind() && !model.IsTerminating(crd) {
			return kube.Ref{}, fmt.Errorf("its CRD %s serves no version now, so the object may still exist", crd.GetName())
		}
	}
	return kube.Ref{}, err
}
