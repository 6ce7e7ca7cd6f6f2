package cascade

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// users are a namespace's unfinished pods and current pod templates, by what they use.
type users struct {
	*graph
	of map[object.Key][]*kube.Object
}

// Users lists the pods and workloads that use a ConfigMap, a Secret or a ServiceAccount, and that the run does not delete.
// Kinds that may not be listed are left out.
func (r *Reader) Users(ctx context.Context, run *Run, c *clusters.Cluster, id model.ObjectID, since time.Time) ([]*kube.Object, error) {
	if run.DeletesHolderOf(id) {
		return nil, nil
	}
	u, err := r.users.since(scope{c, id.Namespace}, since, func(*users) (*users, error) { return listUsers(ctx, c, id.Namespace) })
	if err != nil {
		return nil, err
	}
	w := &walk{graph: u.graph, run: run, fates: map[types.UID]bool{}}
	return list.Filter(u.of[id.Key], func(user *kube.Object) bool { return !w.goes(user) }), nil
}

func listUsers(ctx context.Context, c *clusters.Cluster, namespace string) (*users, error) {
	g, err := newGraph(ctx, c)
	if err != nil {
		return nil, err
	}
	kinds := append(slices.Clone(object.Workloads), object.Pod)
	listed := make([][]*kube.Object, len(kinds))
	err = parallel.Each(kinds, func(kind kubeschema.GroupKind) (err error) {
		if resource, served := g.apis.Served(kind.WithVersion("v1")); served {
			listed[slices.Index(kinds, kind)], err = c.Client.NoRetryOnForbidden().List(ctx, resource.In(namespace), "", kube.Whole)
		}
		if apierrors.IsForbidden(err) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	u, all := &users{g, map[object.Key][]*kube.Object{}}, slices.Concat(listed...)
	for _, o := range list.Filter(all, isActive) {
		for _, key := range UsedBy(o.Object) {
			u.of[key] = append(u.of[key], o)
		}
	}
	_, err = g.add(ctx, all, nil)
	return u, err
}

// isActive is false for what will start no container again: a pod or a Job that has ended, and a Deployment's earlier revision.
func isActive(o *kube.Object) bool {
	switch key := object.KeyOf(o.Object); {
	case model.IsTerminating(o) || model.HasFailed(o):
		return false
	case key.Is(object.ReplicaSet):
		return len(o.GetOwnerReferences()) == 0 || object.Field[int64](o.Object, "spec", "replicas") > 0
	case key.Is(object.Job):
		return object.Field[string](o.Object, "status", "completionTime") == ""
	}
	return object.Field[string](o.Object, "status", "phase") != "Succeeded"
}

// UsedBy lists the ConfigMaps, Secrets and the ServiceAccount that a pod, or a workload's pod template, names.
func UsedBy(body map[string]any) (used []object.Key) {
	pod, namespace := object.PodTemplate(body), object.KeyOf(body).Namespace
	for key := range object.ConfigOf(pod, namespace) {
		used = append(used, key)
	}
	add := func(kind kubeschema.GroupKind, name string) {
		if name != "" {
			used = append(used, object.Key{Kind: kind.Kind, Namespace: namespace, Name: name})
		}
	}
	add(object.ServiceAccount, object.Field[string](pod, "spec", "serviceAccountName"))
	for _, ref := range object.Items(pod, "spec", "imagePullSecrets") {
		add(object.Secret, object.Field[string](ref, "name"))
	}
	for _, volume := range object.Items(pod, "spec", "volumes") {
		add(object.Secret, object.Field[string](volume, "csi", "nodePublishSecretRef", "name"))
		add(object.Secret, object.Field[string](volume, "azureFile", "secretName"))
	}
	return used
}
