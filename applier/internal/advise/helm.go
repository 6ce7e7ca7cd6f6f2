package advise

import (
	"context"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// hasHelmLeftover reports whether Helm still has a record of a release that the stack took over in an earlier run.
func hasHelmLeftover(ctx context.Context, c *clusters.Cluster, r *model.ResourceChange) bool {
	if r.Scope != model.Whole || r.Release == nil || !r.Release.IsUpgrade || r.Release.HelmObjects != nil {
		return false
	}
	records, _ := c.Client.NoRetryOnForbidden().List(ctx, kube.Secrets.In(r.Spec.Namespace), r.HelmSelector(), kube.Metadata)
	return len(records) > 0
}
