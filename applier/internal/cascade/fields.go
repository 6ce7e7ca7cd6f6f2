package cascade

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/crdschema"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// LostFields are the fields outside status that are set in an instance, and that its CRD's next schema prunes.
type LostFields struct {
	Instance *kube.Object
	Paths    []string
}

// lostFields lists the instances only if the schema loses a field.
func lostFields(ctx context.Context, c Change) (e Effects, err error) {
	served := object.Defined(c.Live.Object).Versions
	for _, n := range crdschema.Narrowings(c.Live.Object, c.Next) {
		version := n.Version
		if !slices.Contains(served, version) {
			if len(served) == 0 || !n.Stored {
				continue
			}
			version = served[0]
		}
		in := instancesOf(c.Live, version)
		instances, err := c.Cluster.Client.NoRetryOnForbidden().List(ctx, in, "", kube.Whole)
		if apierrors.IsForbidden(err) {
			return Effects{Unseen: []Unseen{{Collection: in, Verb: "list"}}}, nil
		}
		if err != nil {
			return e, err
		}
		for _, instance := range list.Filter(instances, model.Exists) {
			if paths := n.Pruned(instance.Object); len(paths) > 0 {
				e.Fields = append(e.Fields, LostFields{instance, paths})
			}
		}
	}
	return e, nil
}
