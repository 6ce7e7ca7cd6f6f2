package guard

import (
	"context"
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// findings is what a delete would take with it.
type findings struct {
	// cascade is what goes that the plan does not show already.
	cascade []*kube.Object
	// losses say why that is refused without --allow-data-loss.
	losses []string
	// volumes are the UIDs of the stack's own PVCs in a Namespace that is destroyed.
	volumes []string
}

// inspect looks, with no cache, at what deleting the object would take with it.
func (g Guard) inspect(ctx context.Context, d Deletion) (findings, error) {
	switch d.ID.GroupKind() {
	case object.Namespace:
		return cascade{g, d}.ofNamespace(ctx)
	case object.CRD:
		return cascade{g, d}.ofCRD(ctx)
	case object.StatefulSet:
		if retentionPolicy(d.Live.Object, "whenDeleted") == "Delete" {
			return g.inspectVolumes(ctx, d.Cluster, d.Live, ordinals{})
		}
	case object.PVC:
		if !g.Request.DeleteOwnData {
			return findings{losses: []string{"would lose its data"}}, nil
		}
	}
	return findings{}, nil
}

func (f *findings) addLoss(verb string, what []string) {
	const most = 5
	if len(what) > most {
		what = append(what[:most:most], fmt.Sprintf("%d more", len(what)-most))
	}
	if len(what) > 0 {
		f.losses = append(f.losses, verb+" "+strings.Join(what, ", "))
	}
}

func (f *findings) cannotList(what string) {
	f.losses = append(f.losses, "might delete "+what+", which you may not list")
}

func names(objects []*kube.Object) []string {
	return list.Map(objects, func(o *kube.Object) string { return object.KeyOf(o.Object).String() })
}
