package guard

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/alchemy/alchemy/applier/internal/cascade"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// detach removes the owner references by which the garbage collector would take the objects that are to stay.
func detach(ctx context.Context, d Deletion, survivors []cascade.Survivor) error {
	client := d.Cluster.Client
	if slices.ContainsFunc(survivors, func(s cascade.Survivor) bool { return s.ByPolicy }) {
		// Its controller would put the references back.
		_, err := client.Patch(ctx, d.Ref, map[string]any{
			"metadata": map[string]any{"uid": d.Live.GetUID()},
			"spec":     map[string]any{"persistentVolumeClaimRetentionPolicy": map[string]any{"whenDeleted": "Retain"}},
		})
		if err != nil {
			return fmt.Errorf("setting its retention policy to Retain: %w", err)
		}
	}
	return parallel.Each(survivors, func(s cascade.Survivor) error {
		err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			live, err := client.Get(ctx, s.Ref, kube.Metadata)
			if live == nil {
				return err
			}
			refs := live.GetOwnerReferences()
			rest := list.Filter(refs, func(ref metav1.OwnerReference) bool {
				return ref.UID != d.Live.GetUID() && !slices.Contains(s.Owners, ref.UID)
			})
			if len(rest) < len(refs) {
				_, err = client.Patch(ctx, s.Ref, map[string]any{"metadata": map[string]any{"resourceVersion": live.GetResourceVersion(), "ownerReferences": rest}})
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("removing the owner reference of %s, which is to stay: %w", nameOf(s.Object), err)
		}
		return nil
	})
}
