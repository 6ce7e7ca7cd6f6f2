package advise

import (
	"context"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// helmLeftover warns for as long as Helm has a record of a release that the stack took over in an earlier run.
func helmLeftover(ctx context.Context, c *clusters.Cluster, r *model.ResourceChange) []string {
	if r.Scope != model.Whole || r.Release == nil || !r.Release.IsUpgrade || r.Release.HelmObjects != nil {
		return nil
	}
	records, _ := c.Client.NoRetryOnForbidden().List(ctx, kube.Secrets.In(r.Spec.Namespace), r.HelmSelector(), kube.Metadata)
	if len(records) == 0 {
		return nil
	}
	return []string{"Helm still has a record of the release " + r.Spec.Chart.ReleaseName + ". Now " + r.RemoveHelmRecord()}
}
