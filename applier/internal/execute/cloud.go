package execute

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/source/image"
	"github.com/alchemy/alchemy/schema"
)

// grantCloudPermissions gives the workload its cloud permissions, before any pod of it starts. It also retags what a renamed resource has.
func grantCloudPermissions(ctx context.Context, env Env, r *model.ResourceChange) error {
	if r.Scope != model.Whole || len(r.Cloud) == 0 {
		return nil
	}
	cloud, workload := env.Clusters.CloudOf(r.ID), r.Workload(env.Request.Stack)
	err := env.MayWrite(ctx)
	if err == nil && workload.WantsRepository && !r.NeedsBuild() && (r.Record == nil || r.Record.Image == nil) {
		_, err = cloud.Repository(ctx, workload)
	}
	if err == nil && workload.Identity != nil {
		err = cloud.Identify(ctx, workload)
	}
	return err
}

// pushImage builds the resource's image, and returns its reference by digest.
func pushImage(ctx context.Context, env Env, r *model.ResourceChange) (reference string, err error) {
	registry := r.Spec.Cluster.Registry
	to := cluster.Repository{Address: strings.TrimSuffix(registry, "/") + "/" + r.Spec.Workload.Name}
	if registry == "" {
		if err = env.MayWrite(ctx); err == nil {
			to, err = env.Clusters.CloudOf(r.ID).Repository(ctx, r.Workload(env.Request.Stack))
		}
	}
	if err != nil {
		return "", err
	}
	return image.Push(ctx, env.Request.Stack.Dir, r.Image.Source, to, env.Out.ProgressOf(r.ID))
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
		switch err := s.removeOneCloud(ctx, id, removal); {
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

func (s finalPrune) removeOneCloud(ctx context.Context, id string, removal model.CloudRemoval) error {
	if removal.Kept {
		return nil
	}
	cloud := s.Clusters.Cloud(s.Clusters.Record(removal.Cluster))
	if cloud == nil {
		return fmt.Errorf("removing %s %s: this connection leads to no cloud", removal.Type, removal.Name)
	}
	if err := s.MayWrite(ctx); err != nil {
		return err
	}
	return RemoveFromCloud(ctx, cloud, s.Request.Stack, id, removal.CloudResource, s.Out)
}

// RemoveFromCloud deletes one thing outside the cluster, if it has the stack's tags.
func RemoveFromCloud(ctx context.Context, cloud cluster.Cloud, stack schema.Stack, id string, resource cluster.CloudResource, out *report.Reporter) error {
	switch err := cloud.Remove(ctx, cluster.Owner{Stack: stack.Name, Stage: stack.Stage}, resource); {
	case errors.Is(err, cluster.ErrNotOurs):
		out.Warn(id, "%s %s is left: %v", resource.Type, resource.Name, cluster.ErrNotOurs)
	case err != nil:
		return fmt.Errorf("removing %s %s: %w", resource.Type, resource.Name, err)
	default:
		out.Emit(report.Object, id, resource.Type+" "+resource.Name+" deleted")
	}
	return nil
}
