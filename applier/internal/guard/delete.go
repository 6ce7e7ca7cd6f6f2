package guard

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Deletion is a request to delete one object.
type Deletion struct {
	// Candidate's Live is the object as it was last read, if it was.
	keep.Candidate
	Cluster *clusters.Cluster
	Ref     kube.Ref
	// Announced is when the state showed this run's intent. The other stacks' states must be read after that.
	Announced time.Time
	Planned   *Planned
	// MadeByThisRun means that the object can hold no data from before.
	MadeByThisRun bool
}

// Outcome is how a Deletion ended. It is zero if the object is gone.
type Outcome struct {
	Kept model.KeepReason
	// Terminating is the object, if finalizers still hold it.
	Terminating *kube.Object
}

// Delete deletes the object unless there is a reason to keep it. It fails if that would lose data.
func (g Guard) Delete(ctx context.Context, d Deletion) (outcome Outcome, err error) {
	versions := []string{d.Ref.Version}
	// A version that this run stops serving answers 404 for an object that lives.
	if definition := g.Wanted.Definition(d.ID).Defines; definition != nil && !slices.Contains(definition.Versions, d.Ref.Version) {
		versions = append(versions, definition.Versions...)
	}
	for _, d.Ref.Version = range versions {
		if outcome, err = g.deleteAtVersion(ctx, d); err != nil || outcome != (Outcome{}) {
			break
		}
	}
	return outcome, err
}

// exactTries is how often a delete insists on the version that was checked. After that it insists
// only on the UID, so that a controller which never stops writing the status cannot hold it up.
const exactTries = 10

// deleteAtVersion sends a delete that passes only if the object is still as it was checked. If not, it reads and checks it again.
func (g Guard) deleteAtVersion(ctx context.Context, d Deletion) (Outcome, error) {
	// Deletes that start together share their reads. A namespace's pods are too many to list for each link of a chain,
	// so those reads only have to follow the announcement.
	planned, started, announced := d.Live, time.Now(), d.Announced
	stale := planned == nil || d.ID.CanLoseData() || d.Purpose != keep.Remove
	for try := 1; ; try++ {
		var err error
		if stale {
			d.Live, err = d.Cluster.Client.Get(ctx, d.Ref, kube.Detail(d.ID.CanLoseData()))
			d.Announced = time.Now() // whoever changed it has recorded that by now
		}
		// What is recreated needs only the old object to be gone.
		if d.Live == nil || (d.Purpose != keep.Remove && d.Live.GetUID() != planned.GetUID()) {
			return Outcome{}, err
		}
		if kept, err := g.judge(ctx, d, started, announced); err != nil || kept.Applies() {
			return Outcome{Kept: kept}, err
		}
		if model.IsTerminating(d.Live) {
			return Outcome{Terminating: d.Live}, nil
		}
		only := metav1.Preconditions{UID: new(d.Live.GetUID())}
		if try <= exactTries {
			only.ResourceVersion = new(d.Live.GetResourceVersion())
		}
		held, err := d.Cluster.Client.Delete(ctx, d.Ref, only, propagationOf(d))
		if stale = apierrors.IsConflict(err); !stale || try > exactTries+2 {
			return Outcome{Terminating: held}, err
		}
	}
}

func propagationOf(d Deletion) metav1.DeletionPropagation {
	if d.Purpose == keep.Swap {
		return metav1.DeletePropagationOrphan
	}
	if d.Purpose != keep.Remove && d.ID.Is(object.Job) {
		return metav1.DeletePropagationForeground // so that two runs of a Job never overlap
	}
	return metav1.DeletePropagationBackground
}

// judge also releases the objects that the delete would take and that are to stay.
func (g Guard) judge(ctx context.Context, d Deletion, started, announced time.Time) (model.KeepReason, error) {
	others, err := g.Neighbours.Since(ctx, d.Announced)
	if err != nil {
		return model.KeepReason{}, err
	}
	if kept := g.Reason(d.Candidate, others); kept.Applies() {
		return kept, nil
	}
	q := questionOf(d.Candidate, d.Cluster, d.Planned, started)
	if refused := g.refuseProtected(q); refused != nil {
		return model.KeepReason{}, refused
	}
	if err := others.Complete(d.ID); err != nil && d.Purpose != keep.Rerun {
		return model.KeepReason{}, err
	}
	if d.MadeByThisRun || d.Purpose == keep.Swap || model.IsTerminating(d.Live) {
		return model.KeepReason{}, nil
	}
	if d.Purpose == keep.Remove && isUsedByPods(d.ID) {
		users, err := g.Cascade.Users(ctx, d.Planned.run, d.Cluster, d.ID, announced)
		if err != nil {
			return model.KeepReason{}, err
		}
		if len(users) > 0 {
			return model.KeepReason{Cause: model.InUse, By: nameOf(users[0])}, nil
		}
	}
	v, err := g.assess(ctx, q)
	switch refused := v.refusal(q, g.Request.AllowDataLoss); {
	case err != nil:
		return model.KeepReason{}, err
	case refused != nil:
		return model.KeepReason{}, refused
	case v.needs != "":
		return model.KeepReason{Cause: model.Needed, By: v.needs}, nil
	}
	return model.KeepReason{}, detach(ctx, d, v.survivors)
}
