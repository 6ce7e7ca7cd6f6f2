package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

func (r *run) owner() cluster.Owner { return cluster.Owner{Stack: r.stack.Name, Stage: r.stack.Stage} }

func (r *run) cloudOf(s *step) cluster.Cloud { return r.fleet.Cloud(s.site.Record) }

func (r *run) workload(s *step) cluster.Workload {
	return cluster.Workload{
		Owner: r.owner(), ID: s.ID, Namespace: s.Namespace, Name: s.Workload.Name,
		WantsRepository: s.Workload.Image != nil && s.Cluster.Registry == "", Identity: s.Workload.Identity,
	}
}

// planWorkload settles what the step needs from outside the cluster.
func (r *run) planWorkload(ctx context.Context, s *step) error {
	if s.Workload == nil {
		return nil
	}
	switch cloud := r.cloudOf(s); {
	case cloud != nil:
		s.cloud = cloud.Needs(r.workload(s))
	case s.Workload.Identity != nil && s.site.Access.Sandbox:
		s.note("its identity is passed over: the sandbox has no cloud")
	case s.Workload.Identity != nil:
		return errors.New("identity needs an EKS cluster")
	}
	return r.planImage(ctx, s)
}

// identify gives the workload its cloud rights, before any pod of it starts. It also retags what a renamed resource has.
func (r *run) identify(ctx context.Context, s *step) error {
	if s.extent != wholly || len(s.cloud) == 0 {
		return nil
	}
	cloud, workload := r.cloudOf(s), r.workload(s)
	err := r.mayWrite(ctx)
	if err == nil && workload.WantsRepository && !s.build.needed && (s.record == nil || s.record.Image == nil) {
		_, err = cloud.Repository(ctx, workload)
	}
	if err == nil && workload.Identity != nil {
		err = cloud.Identify(ctx, workload)
	}
	return err
}

func sameCloud(a, b state.CloudClaim) bool {
	return a.Cluster == b.Cluster && a.CloudResource == b.CloudResource
}

func (s *step) needs(claim state.CloudClaim) bool {
	return claim.Cluster == s.site.label && slices.Contains(s.cloud, claim.CloudResource)
}

// cloudLeaving lists the cloud resources that a resource gives up in this run, in the order in which they go.
func (r *run) cloudLeaving(id string) []state.CloudClaim {
	record, s := r.before.Resources[id], r.byID[id]
	if record == nil || len(r.Only) > 0 || r.purpose == drifting {
		return nil
	}
	leaving := filter(record.Cloud, func(claim state.CloudClaim) bool { return s == nil || !s.needs(claim) })
	for n := range leaving {
		leaving[n].Keep = leaving[n].Keep || (s != nil && s.Retain)
	}
	slices.Reverse(leaving)
	return leaving
}

// cloudSpared reports whether a cloud resource is retained, or still needed. It goes by account and
// name, since a cluster that was made again has another label but the same roles and repositories.
func (r *run) cloudSpared(claim state.CloudClaim) bool {
	account := r.sites.record(claim.Cluster).Account
	return claim.Keep || slices.ContainsFunc(r.steps, func(s *step) bool {
		return slices.Contains(s.cloud, claim.CloudResource) && r.sites.record(s.site.label).Account == account
	})
}

func (r *run) describeCloud(s *step) (changes []CloudChange) {
	for _, resource := range s.cloud {
		action := Create
		for _, record := range r.before.Resources {
			if slices.ContainsFunc(record.Cloud, func(c state.CloudClaim) bool { return c.Cluster == s.site.label && c.CloudResource == resource }) {
				action = Update
			}
		}
		changes = append(changes, CloudChange{Type: resource.Type, Name: resource.Name, Action: action})
	}
	return changes
}

// removeCloud needs no cluster, so it works when that is gone or unreachable.
func (r *run) removeCloud(ctx context.Context, id string, leaving []state.CloudClaim) error {
	if len(leaving) > 0 {
		// No saved record may offer an image whose repository is about to go.
		for holder, record := range r.before.Resources {
			if r.byID[holder] == nil && len(record.Cloud) > 0 {
				r.ledger.unsettleCloud(holder)
			}
		}
		if err := r.ledger.save(ctx); err != nil {
			return err
		}
	}
	for _, claim := range leaving {
		if !r.cloudSpared(claim) {
			cloud := r.fleet.Cloud(r.sites.record(claim.Cluster))
			if cloud == nil {
				return fmt.Errorf("removing %s %s: this connection leads to no cloud", claim.Type, claim.Name)
			}
			if err := r.mayWrite(ctx); err != nil {
				return err
			}
			err := r.removeFrom(ctx, cloud, id, claim.CloudResource)
			if oldGeneration := r.byID[id] != nil; oldGeneration && errors.Is(err, cluster.ErrUnreachable) {
				r.warn(id, "%v; it stays recorded", err)
				continue
			}
			if err != nil {
				return err
			}
		}
		r.ledger.forgetCloud(id, claim)
	}
	return nil
}

func (r *run) removeFrom(ctx context.Context, cloud cluster.Cloud, id string, resource cluster.CloudResource) error {
	switch err := cloud.Remove(ctx, r.owner(), resource); {
	case errors.Is(err, cluster.ErrNotOurs):
		r.warn(id, "%s %s is left: %v", resource.Type, resource.Name, cluster.ErrNotOurs)
	case err != nil:
		return fmt.Errorf("removing %s %s: %w", resource.Type, resource.Name, err)
	default:
		r.emit(EventObject, id, resource.Type+" "+resource.Name+" deleted")
	}
	return nil
}

// tagged is a cloud resource that no state records.
type tagged struct {
	cluster.CloudResource
	cloud cluster.Cloud
}

// findByTags searches around the two clusters that are known without a state.
func (r *run) findByTags(ctx context.Context) (found []tagged, err error) {
	for _, connection := range slices.Compact([]schema.Connection{r.stack.State.Cluster, r.stack.Cluster}) {
		cloud := r.fleet.Cloud(state.Cluster{Connection: connection})
		if cloud == nil {
			continue
		}
		resources, err := cloud.Find(ctx, r.owner())
		if err != nil {
			return nil, err
		}
		for _, resource := range resources {
			if !slices.Contains(found, tagged{resource, cloud}) {
				found = append(found, tagged{resource, cloud})
			}
		}
	}
	return found, nil
}
