package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"
	"k8s.io/kubectl/pkg/util/podutils"
)

// adviseUndo advises on a stuck rollout. proven is the latest earlier revision that is known to have become
// ready: its pods still serve, or an apply found it rolled out. No other is recommended.
func (sc *statusCheck) adviseUndo(ctx context.Context, current, proven *Revision) {
	s := sc.subject
	if proven != nil {
		undo := cmp.Or(s.Undo, "alchemy rollout undo "+s.Address(s.among))
		sc.row.Undo = fmt.Sprintf("%s --to-revision %d", undo, proven.Number)
	}
	if current == nil || s.Rollback == "" {
		return
	}
	// With no way back, as after an undo, the configuration may be newer than the current pods.
	of := cmp.Or(proven, current)
	if s.configRevision != of.Number {
		s.configRevision, s.config = of.Number, staleConfig(ctx, sc.judge.client, s.Namespace, *of, current.template)
	}
	if s.config.Found() {
		sc.row.StaleConfig, sc.row.Rollback = s.config, s.Rollback
	}
}

func (sc *statusCheck) adviseDeploymentUndo(ctx context.Context, d *appsv1.Deployment) {
	sets := sc.replicaSets(ctx, d)
	current := sets.with(d.Spec.Template)
	old := slices.DeleteFunc(sets, func(set *appsv1.ReplicaSet) bool { return set == current })
	if sc.onlyScaling(ctx, d) {
		return
	}
	var proven *appsv1.ReplicaSet
	if i := slices.IndexFunc(old, func(set *appsv1.ReplicaSet) bool {
		return allAvailable(set) || sc.subject.Templates.wasReady(set.Spec.Template)
	}); i >= 0 {
		proven = old[i]
	}
	if len(old) > 0 {
		sc.row.OldServing = new(0)
	}
	for _, set := range old {
		*sc.row.OldServing += int(set.Status.ReadyReplicas)
	}
	sc.adviseUndo(ctx, revisionOfSet(current), revisionOfSet(proven))
}

func revisionOfSet(set *appsv1.ReplicaSet) *Revision {
	if set == nil {
		return nil
	}
	return &Revision{Number: revisionOf(set), Created: set.CreationTimestamp.Time, template: &set.Spec.Template}
}

func allAvailable(set *appsv1.ReplicaSet) bool {
	return set.Status.AvailableReplicas > 0 && set.Status.AvailableReplicas >= set.Status.Replicas
}

// onlyScaling is true of a Deployment whose rollout ended well, and that now
// lacks room for more pods. No undo would cure that.
func (sc *statusCheck) onlyScaling(ctx context.Context, d *appsv1.Deployment) bool {
	progress := deploymentutil.GetDeploymentCondition(d.Status, appsv1.DeploymentProgressing)
	if progress == nil || progress.Reason != "NewReplicaSetAvailable" || d.Status.Replicas != d.Status.UpdatedReplicas {
		return false
	}
	return !slices.ContainsFunc(sc.podsOfDeployment(ctx, d).current, func(pod *corev1.Pod) bool { return sc.crashLoop(ctx, pod, podGroup{}) != "" })
}

// adviseControllerUndo is for the workloads that keep their history in ControllerRevisions.
func (sc *statusCheck) adviseControllerUndo(ctx context.Context, set metav1.Object, pods podGroup) {
	kept := childrenOf[*appsv1.ControllerRevision](ctx, sc, appsv1.SchemeGroupVersion.WithResource("controllerrevisions"), set)
	slices.SortFunc(kept, func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(b.Revision, a.Revision) })
	if len(kept) > 1 || len(pods.old) > 0 {
		sc.row.OldServing = new(pods.oldServing())
	}
	if len(kept) == 0 {
		return
	}
	var proven *Revision
	if i := slices.IndexFunc(kept[1:], func(record *appsv1.ControllerRevision) bool {
		return pods.oldServes(record) || sc.subject.Templates.wasReady(*revisionOfRecord(record).template)
	}); i >= 0 {
		proven = revisionOfRecord(kept[1+i])
	}
	sc.adviseUndo(ctx, revisionOfRecord(kept[0]), proven)
}

func revisionOfRecord(record *appsv1.ControllerRevision) *Revision {
	var set appsv1.DaemonSet                  // a StatefulSet has its template in the same place
	_ = json.Unmarshal(record.Data.Raw, &set) // the controller wrote it
	return &Revision{Number: record.Revision, Created: record.CreationTimestamp.Time, template: &set.Spec.Template}
}

// oldServes reports whether an old pod of that revision is ready. A StatefulSet labels it with the revision's name, and a DaemonSet with its hash.
func (g podGroup) oldServes(record *appsv1.ControllerRevision) bool {
	return slices.ContainsFunc(g.old, func(pod *corev1.Pod) bool {
		label := pod.Labels[appsv1.ControllerRevisionHashLabelKey]
		return podutils.IsPodReady(pod) && (record.Name == label || strings.HasSuffix(record.Name, "-"+label))
	})
}
