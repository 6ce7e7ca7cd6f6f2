package execute

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/source/image"
	"github.com/alchemy/alchemy/schema"
)

// cloud writes what a workload needs outside the cluster.
type cloud struct {
	stack    schema.Stack
	clusters *clusters.Set
	mayWrite func(context.Context) error
	out      *report.Reporter
}

func cloudOf(env Env) cloud { return cloud{env.Request.Stack, env.Clusters, env.MayWrite, env.Out} }

// grantPermissions gives the workload its cloud permissions, before any pod of it starts. It also retags what a renamed resource has.
func (c cloud) grantPermissions(ctx context.Context, r *model.ResourceChange) error {
	if r.Scope != model.Whole || len(r.Cloud) == 0 {
		return nil
	}
	provider, workload := c.clusters.CloudOf(r.ID), r.Workload(c.stack)
	err := c.mayWrite(ctx)
	if err == nil && workload.WantsRepository && !r.NeedsBuild() && (r.Record == nil || r.Record.Image == nil) {
		_, err = provider.Repository(ctx, workload)
	}
	if err == nil && workload.Identity != nil {
		err = provider.Identify(ctx, workload)
	}
	return err
}

// pushImage builds the resource's image, and returns its reference by digest.
func (c cloud) pushImage(ctx context.Context, r *model.ResourceChange) (reference string, err error) {
	registry := r.Spec.Cluster.Registry
	to := cluster.Repository{Address: strings.TrimSuffix(registry, "/") + "/" + r.Spec.Workload.Name}
	if registry == "" {
		if err = c.mayWrite(ctx); err == nil {
			to, err = c.clusters.CloudOf(r.ID).Repository(ctx, r.Workload(c.stack))
		}
	}
	if err != nil {
		return "", err
	}
	return image.Push(ctx, c.stack.Dir, r.Image.Source, to, c.out.ProgressOf(r.ID))
}

// removeCloud needs no cluster, so it works when that is gone or unreachable.
func (s finalPrune) removeCloud(ctx context.Context, id string, removals []model.CloudRemoval, removed bool) error {
	if len(removals) == 0 {
		return nil
	}
	// No saved record may offer an image whose repository is about to go.
	for _, d := range list.Filter(s.changes.RemovedResources, func(d *model.RemovedResource) bool { return len(d.Record.Cloud) > 0 }) {
		s.Journal.ForgetImage(d.ID)
	}
	if err := s.Journal.Save(ctx); err != nil {
		return err
	}
	for _, removal := range removals {
		switch err := s.cloud.remove(ctx, id, removal); {
		case !removed && errors.Is(err, cluster.ErrUnreachable):
			s.Out.Warn(id, "%v; it stays recorded", err)
		case err != nil:
			return err
		default:
			s.Journal.ForgetCloud(id, removal.CloudEntry)
		}
	}
	return nil
}

func (c cloud) remove(ctx context.Context, id string, removal model.CloudRemoval) error {
	if removal.Kept {
		return nil
	}
	provider := c.clusters.Cloud(c.clusters.Record(removal.Cluster))
	if provider == nil {
		return fmt.Errorf("removing %s %s: this connection leads to no cloud", removal.Type, removal.Name)
	}
	if err := c.mayWrite(ctx); err != nil {
		return err
	}
	return RemoveFromCloud(ctx, provider, c.stack, id, removal.CloudResource, c.out)
}

// RemoveFromCloud deletes one thing outside the cluster, if it has the stack's tags.
func RemoveFromCloud(ctx context.Context, provider cluster.Cloud, stack schema.Stack, id string, resource cluster.CloudResource, out *report.Reporter) error {
	switch err := provider.Remove(ctx, cluster.Owner{Stack: stack.Name, Stage: stack.Stage}, resource); {
	case errors.Is(err, cluster.ErrNotOurs):
		out.Warn(id, "%s %s is left: %v", resource.Type, resource.Name, cluster.ErrNotOurs)
	case err != nil:
		return fmt.Errorf("removing %s %s: %w", resource.Type, resource.Name, err)
	default:
		out.Emit(report.Object, id, resource.Type+" "+resource.Name+" deleted")
	}
	return nil
}
