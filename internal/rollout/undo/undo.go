package undo

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
)

// Result is the revision that an undo went to, and the configuration that did not come back with it.
type Result struct {
	Revision
	StaleConfig rollout.StaleConfig
}

// Undo gives the workload the template of an earlier revision: number, or if
// that is 0 the one before the current. Nothing changes if the revision that it returns is Current.
func (w *Workload) Undo(ctx context.Context, number int64) (Result, error) {
	replaced, history, err := w.read(ctx)
	if err != nil {
		return Result{}, err
	}
	revision, err := pickRevision(history, number)
	if err != nil {
		return Result{}, fmt.Errorf("%s %w", w.target, err)
	}
	// An interrupt must not separate the two writes.
	writing := context.WithoutCancel(ctx)
	if !revision.Current {
		if err := w.edit(writing, func(live *kube.Object) error { return w.restore(writing, live, revision.stored) }); err != nil {
			return Result{}, err
		}
	}
	if err := w.edit(writing, func(live *kube.Object) error { return w.ownRestoredFields(writing, live) }); err != nil {
		return Result{}, fmt.Errorf("%s has the template of revision %d, but the next apply might leave fields of it behind; "+
			"to repair that, undo to the revision that is now current: %w", w.target, revision.Number, err)
	}
	return Result{revision, rollout.FindStaleConfig(ctx, w.client, w.target.Namespace, revision.stored.Revision, replaced)}, nil
}

func pickRevision(history []Revision, number int64) (Revision, error) {
	var kept []string
	for _, revision := range slices.Backward(history) {
		if revision.Number == number || number == 0 && !revision.Current {
			return revision, nil
		}
		kept = slices.Insert(kept, 0, strconv.FormatInt(revision.Number, 10))
	}
	problem := fmt.Sprintf("has no revision %d", number)
	if number == 0 {
		problem = "has no earlier revision"
	}
	if len(kept) == 0 {
		return Revision{}, fmt.Errorf("%s; none is kept", problem)
	}
	return Revision{}, fmt.Errorf("%s; it has %s", problem, strings.Join(kept, ", "))
}

// edit reads the workload and calls write, again after each conflict with the controller's status updates.
func (w *Workload) edit(ctx context.Context, write func(live *kube.Object) error) error {
	backoff := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.3, Jitter: 0.5, Steps: 20}
	return retry.RetryOnConflict(backoff, func() error {
		live, err := w.get(ctx)
		if err != nil {
			return err
		}
		return write(live)
	})
}

// restore writes what `kubectl rollout undo` does: the template, and a Deployment's annotations.
func (w *Workload) restore(ctx context.Context, live *kube.Object, revision rollout.StoredRevision) error {
	if err := w.refusePaused(live); err != nil {
		return err
	}
	wanted := live.DeepCopy()
	object.Field[map[string]any](wanted.Object, "spec")["template"] = revision.RawTemplate
	if revision.ReplicaSet != nil {
		wanted.SetAnnotations(restoredAnnotations(live.GetAnnotations(), revision.ReplicaSet.Annotations))
	}
	// Only the wanted side has a resourceVersion, so the patch carries it as a precondition.
	live.SetResourceVersion("")
	encoded, err := jsonpatch.CreateMergePatch(encode(live.Object), encode(wanted.Object))
	if err != nil {
		return err
	}
	var patch map[string]any
	if err := json.Unmarshal(encoded, &patch); err != nil {
		return err
	}
	_, err = w.client.Patch(ctx, w.target.Ref(), patch)
	return err
}

// bookkeeping has the annotations that a Deployment and its ReplicaSets do not share.
var bookkeeping = []string{
	corev1.LastAppliedConfigAnnotation, appsv1.DeprecatedRollbackTo, deploymentutil.RevisionAnnotation,
	deploymentutil.RevisionHistoryAnnotation, deploymentutil.DesiredReplicasAnnotation, deploymentutil.MaxReplicasAnnotation,
}

func restoredAnnotations(deployment, replicaSet map[string]string) map[string]string {
	restored := map[string]string{}
	maps.Copy(restored, replicaSet)
	for _, name := range bookkeeping {
		delete(restored, name)
		if value, found := deployment[name]; found {
			restored[name] = value
		}
	}
	return restored
}

// ownRestoredFields moves what an undo wrote to Alchemy's Apply entry in managedFields, so that the
// next apply can remove it. The server treats an Update and an Apply as two owners, even under one name.
func (w *Workload) ownRestoredFields(ctx context.Context, live *kube.Object) error {
	shares := managers.Of(live)
	updated := shares.Named(kube.FieldManager, metav1.ManagedFieldsOperationUpdate, live.GetAPIVersion())
	restored := restoredAmong(updated.Fields)
	if restored.Empty() {
		return nil
	}
	applied := shares.Ours(updated.APIVersion)
	updated.Fields, applied.Fields = updated.Fields.Difference(restored), applied.Fields.Union(restored)
	entries, err := shares.Entries()
	if err != nil {
		return err
	}
	return w.client.SetManagers(ctx, w.target.Ref(), live.GetResourceVersion(), entries)
}

// restoredAmong is what an undo writes, except restartedAt: removing that would restart the pods.
func restoredAmong(updated *fieldpath.Set) *fieldpath.Set {
	written := fieldpath.NewSet(fieldpath.MakePathOrDie("spec", "template"), fieldpath.MakePathOrDie("metadata", "annotations"))
	restart := fieldpath.NewSet(
		fieldpath.MakePathOrDie("spec", "template", "metadata", "annotations"),
		fieldpath.MakePathOrDie("spec", "template", "metadata", "annotations", rollout.RestartedAt),
	)
	return updated.Difference(updated.RecursiveDifference(written)).Difference(restart)
}

// Restart replaces the pods. A later apply does not restart them again.
func (w *Workload) Restart(ctx context.Context) error {
	live, err := w.get(ctx)
	if err != nil {
		return err
	}
	if err := w.refusePaused(live); err != nil {
		return err
	}
	_, err = w.client.Patch(ctx, w.target.Ref(), rollout.RestartPatch())
	return err
}

func (w *Workload) refusePaused(live *kube.Object) error {
	if object.Field[bool](live.Object, "spec", "paused") {
		return fmt.Errorf("%s is paused, so its pods would not be replaced; resume it first", w.target)
	}
	return nil
}
