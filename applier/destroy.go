package applier

import (
	"context"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/execute"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Destroy deletes what the stack's state records, and then the state. It can always be run again.
// The plan needs only its Stack. If it has resources, what they retain is kept, even if that was never applied.
func (a *Applier) Destroy(ctx context.Context, plan *schema.Plan) (result *Result, err error) {
	err = a.inSession(ctx, a.destroyRequest(plan), func(s *session) (err error) {
		if s.home == nil {
			result, err = destroyByTags(ctx, s)
			return err
		}
		p, err := s.planNothing(ctx, plan)
		if err != nil {
			return err
		}
		if result, _, err = p.carryOut(ctx); err != nil || len(s.recorded.Resources) > 0 {
			return err
		}
		return removeLeftovers(ctx, s)
	})
	return result, err
}

// PreviewDestroy works out what Destroy would do, and changes nothing.
func (a *Applier) PreviewDestroy(ctx context.Context, plan *schema.Plan) (changes *Changes, err error) {
	request := a.destroyRequest(plan)
	request.Preview = true
	err = a.inSession(ctx, request, func(s *session) (err error) {
		if s.home == nil {
			changes, _, err = planByTags(ctx, s)
			return err
		}
		p, err := s.planNothing(ctx, plan)
		if err == nil {
			changes = p.shown()
		}
		return err
	})
	return changes, err
}

func (a *Applier) destroyRequest(plan *schema.Plan) model.Request {
	request := a.options.request(plan, destroyMode)
	request.Only = nil
	return request
}

// planNothing works out a destroy's changes. The request has what the stack's own plan retains and protects, and its policies hold for delete hooks.
func (s *session) planNothing(ctx context.Context, plan *schema.Plan) (*pipeline, error) {
	s.files = plan
	return s.plan(ctx, &schema.Plan{Stack: s.request.Stack, CheckPolicies: plan.CheckPolicies})
}

// removeLeftovers deletes the empty state or the Lease that an interrupted run left behind.
func removeLeftovers(ctx context.Context, s *session) error {
	locked, err := s.store.HasLease(ctx)
	if err != nil || (!locked && !s.deployed) {
		return err
	}
	j := s.newJournal()
	unlock, err := j.Lock(ctx, s.request.LockTimeout, s.out)
	if err != nil {
		return err
	}
	defer unlock()
	return j.SaveOrRemove(ctx, s.removeRevisions)
}

// taggedID is the resource id shown for cloud resources that are found by their tags.
const taggedID = "cloud"

// planByTags is for a stack whose state was deleted with its cluster, so that only cloud resources can remain.
func planByTags(ctx context.Context, s *session) (*Changes, []tagged, error) {
	shown := &Changes{Stack: s.request.Stack.Name, Stage: s.request.Stack.Stage, Resources: []ResourceChange{}}
	found, err := findByTags(ctx, s)
	if len(found) > 0 {
		slices.Reverse(found)
		shown.Resources = []ResourceChange{{
			ID: taggedID, Kind: "found by tags", Action: Delete, Objects: []ObjectChange{},
			Cloud: list.Map(found, func(t tagged) CloudChange { return CloudChange{Type: t.Type, Name: t.Name, Action: Delete} }),
		}}
		shown.Digest = digestOf(shown, nil, nil)
	}
	return shown, found, err
}

func destroyByTags(ctx context.Context, s *session) (*Result, error) {
	shown, found, err := planByTags(ctx, s)
	if len(found) == 0 {
		return &Result{Changes: shown, Resources: []Outcome{}}, err
	}
	if err := s.approve(shown, true); err != nil {
		return nil, err
	}
	s.out.Emit(report.Started, taggedID, "")
	for _, t := range found {
		if err = execute.RemoveFromCloud(ctx, t.cloud, s.request.Stack, taggedID, t.CloudResource, s.out); err != nil {
			break
		}
	}
	outcomes, done := execute.NewOutcomes(s.out), &execute.Result{Changes: &model.ChangeSet{}, State: &state.State{}}
	outcomes.Finish(taggedID, err)
	done.Outcomes, err = outcomes.Close(ctx)
	return resultOf(shown, done, &s.out.Masker), err
}

// tagged is a cloud resource that no state records.
type tagged struct {
	cluster.CloudResource
	cloud cluster.Cloud
}

// findByTags searches around the two clusters that are known without a state.
func findByTags(ctx context.Context, s *session) (found []tagged, err error) {
	stack := s.request.Stack
	for _, connection := range slices.Compact([]schema.Connection{stack.State.Cluster, stack.Cluster}) {
		cloud := s.clusters.Cloud(state.Cluster{Connection: connection})
		if cloud == nil {
			continue
		}
		resources, err := cloud.Find(ctx, cluster.Owner{Stack: stack.Name, Stage: stack.Stage})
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
