package resolve

import (
	"context"
	"errors"
	"fmt"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/source/image"
)

// planWorkload settles what the resource needs from outside the cluster.
func (r *Resolver) planWorkload(ctx context.Context, d *model.Resource) error {
	workload := d.Spec.Workload
	if workload == nil {
		return nil
	}
	cloud := r.Clusters.CloudOf(d.ID)
	switch {
	case cloud != nil:
		d.Cloud = cloud.Needs(d.Workload(r.Request.Stack))
	case workload.Identity != nil && d.Cluster.Sandbox:
		d.Note("its identity is passed over: the sandbox has no cloud")
	case workload.Identity != nil:
		return errors.New("identity needs an EKS cluster")
	}
	if workload.Image == nil {
		return nil
	}
	return r.planImage(ctx, d, cloud)
}

// planImage finds the image of an unchanged source in the state, under any id.
func (r *Resolver) planImage(ctx context.Context, d *model.Resource, cloud cluster.Cloud) error {
	if built, stored := r.Request.Stored.Images[d.ID]; stored {
		d.Image = &model.Image{Source: *d.Spec.Workload.Image, Fingerprint: built.Fingerprint, Reference: built.Reference}
		r.Values.Set(late.Image(d.ID), built.Reference)
		return nil
	}
	registry := d.Spec.Cluster.Registry
	destination := registry + "/" + d.Spec.Workload.Name
	if registry == "" {
		if cloud == nil {
			return errors.New("its image has no place to go: set cluster.registry")
		}
		repository := d.Workload(r.Request.Stack)
		repository.ID, repository.Identity = "", nil
		destination = fmt.Sprint(r.Clusters.Of(d.ID).Record.Account, cloud.Needs(repository))
	}
	d.Image = &model.Image{Source: *d.Spec.Workload.Image}
	d.Image.Fingerprint = r.Recorded.ResourceKey(d.ID).Digest(map[string]any{"source": d.Image.Source.Fingerprint, "destination": destination})
	reference := r.Recorded.Image(d.Image.Fingerprint)
	if reference != "" && r.Request.Force && registry != "" && image.Lost(ctx, reference) {
		d.Note("its registry no longer has %s", reference)
		return nil
	}
	d.Image.Reference = reference
	r.Values.Set(late.Image(d.ID), reference)
	return nil
}
