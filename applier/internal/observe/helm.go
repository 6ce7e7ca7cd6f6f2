package observe

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/state"
)

// takenBackByHelm returns the Helm release that an object names, if that has had a revision since the stack got the object.
// The annotation alone does not show that, since an object that was adopted from Helm keeps it.
func takenBackByHelm(ctx context.Context, c *clusters.Cluster, entry *state.Entry, live *kube.Object) (model.HelmRelease, error) {
	release := model.HelmReleaseOf(live)
	if release.Name == "" {
		return release, nil
	}
	type answer struct {
		records []*kube.Object
		err     error
	}
	listed := clusters.Once(c, release, func() (a answer) {
		a.records, a.err = c.Client.NoRetryOnForbidden().List(ctx, kube.Secrets.In(release.Namespace), chart.HelmRecords(release.Name), kube.Metadata)
		return a
	})
	since := entry.HeldSince
	if since.IsZero() {
		since = model.LastWrite(live, kube.FieldManager)
	}
	taken := slices.ContainsFunc(listed.records, func(record *kube.Object) bool { return !record.GetCreationTimestamp().Time.Before(since) })
	if apierrors.IsForbidden(listed.err) {
		wrote := model.LastWrite(live, "helm")
		taken, listed.err = !wrote.IsZero() && !wrote.Before(since), nil
	}
	if !taken {
		return model.HelmRelease{}, listed.err
	}
	return release, nil
}
