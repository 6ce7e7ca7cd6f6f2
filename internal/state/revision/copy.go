package revision

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state/chunk"
)

// CopyTo copies the named blobs, as far as they exist, to another stack's store. It skips what is there already.
func (s Store) CopyTo(ctx context.Context, to Store, names map[string]bool) error {
	listing, err := s.List(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(maxReads)
	for name := range names {
		if len(listing[name]) == 0 {
			continue
		}
		for n := range partsOf(listing[name][0]) {
			group.Go(func() error {
				part, err := s.client.Get(ctx, s.part(name, n), kube.Whole)
				if part == nil {
					return err
				}
				annotations := part.GetAnnotations()
				delete(part.Object, "metadata")
				part.SetName(to.part(name, n).Name)
				part.SetLabels(map[string]string{blobLabel: name, stackLabel: to.stack, stageLabel: to.stage})
				part.SetAnnotations(map[string]string{partsAnnotation: annotations[partsAnnotation], holdsAnnotation: annotations[holdsAnnotation]})
				return chunk.Create(ctx, to.client, to.secrets, []*kube.Object{part})
			})
		}
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("copying the revisions: %w", err)
	}
	return nil
}
