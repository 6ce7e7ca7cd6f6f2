package watch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/alchemy/alchemy/internal/rollout"
)

// adviseUndo suggests how to undo a stuck rollout. lastGood is the latest earlier revision that is known to have become
// ready: its pods still serve, or an apply found it rolled out. No other is recommended.
func (sc *statusCheck) adviseUndo(ctx context.Context, current, lastGood *rollout.Revision) {
	s := sc.object
	if lastGood != nil {
		undo := cmp.Or(s.Undo, "alchemy rollout undo "+s.Address(s.siblings))
		sc.status.Undo = fmt.Sprintf("%s --to-revision %d", undo, lastGood.Number)
	}
	if current == nil || s.Rollback == "" {
		return
	}
	// With no good revision, as after an undo, the configuration may be newer than the current pods.
	of := cmp.Or(lastGood, current)
	if s.configRevision != of.Number {
		s.configRevision, s.config = of.Number, rollout.FindStaleConfig(ctx, sc.watcher.cache.Client, s.Namespace, *of, current.Template)
	}
	if s.config.Found() {
		sc.status.StaleConfig, sc.status.Rollback = s.config, s.Rollback
	}
}

func (sc *statusCheck) adviseDeploymentUndo(ctx context.Context, d *appsv1.Deployment) {
	sets := sc.replicaSets(ctx, d)
	current := sets.With(d.Spec.Template)
	old := slices.DeleteFunc(sets, func(set *appsv1.ReplicaSet) bool { return set == current })
	if sc.onlyScaling(ctx, d) {
		return
	}
	var lastGood *appsv1.ReplicaSet
	if i := slices.IndexFunc(old, func(set *appsv1.ReplicaSet) bool {
		return allAvailable(set) || sc.object.Templates.WasReady(set.Spec.Template)
	}); i >= 0 {
		lastGood = old[i]
	}
	if len(old) > 0 {
		sc.status.OldServing = new(0)
	}
	for _, set := range old {
		*sc.status.OldServing += int(set.Status.ReadyReplicas)
	}
	sc.adviseUndo(ctx, rollout.OfReplicaSet(current), rollout.OfReplicaSet(lastGood))
}

func allAvailable(set *appsv1.ReplicaSet) bool {
	return set.Status.AvailableReplicas > 0 && set.Status.AvailableReplicas >= set.Status.Replicas
}

// onlyScaling is true of a Deployment whose rollout ended well, and that now
// lacks room for more pods. No undo would fix that.
func (sc *statusCheck) onlyScaling(ctx context.Context, d *appsv1.Deployment) bool {
	progress := deploymentutil.GetDeploymentCondition(d.Status, appsv1.DeploymentProgressing)
	if progress == nil || progress.Reason != "NewReplicaSetAvailable" || d.Status.Replicas != d.Status.UpdatedReplicas {
		return false
	}
	return !slices.ContainsFunc(sc.podsOfDeployment(ctx, d).current, func(pod *corev1.Pod) bool { return sc.crashLoop(ctx, pod, podGroup{}) != "" })
}

// adviseControllerUndo is for the workloads that keep their history in ControllerRevisions.
func (sc *statusCheck) adviseControllerUndo(ctx context.Context, set metav1.Object, pods podGroup) {
	kept := childrenOf[*appsv1.ControllerRevision](ctx, sc, rollout.ControllerRevisions, set)
	slices.SortFunc(kept, func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(b.Revision, a.Revision) })
	if len(kept) > 1 || len(pods.old) > 0 {
		sc.status.OldServing = new(pods.oldServing())
	}
	if len(kept) == 0 {
		return
	}
	var lastGood *rollout.Revision
	if i := slices.IndexFunc(kept[1:], func(record *appsv1.ControllerRevision) bool {
		return pods.oldServes(record) || sc.object.Templates.WasReady(*rollout.OfControllerRevision(record).Template)
	}); i >= 0 {
		lastGood = rollout.OfControllerRevision(kept[1+i])
	}
	sc.adviseUndo(ctx, rollout.OfControllerRevision(kept[0]), lastGood)
}

// oldServes reports whether an old pod of that revision is ready. A StatefulSet labels it with the revision's name, and a DaemonSet with its hash.
func (g podGroup) oldServes(record *appsv1.ControllerRevision) bool {
	return slices.ContainsFunc(g.old, func(pod *corev1.Pod) bool {
		label := pod.Labels[appsv1.ControllerRevisionHashLabelKey]
		return podutils.IsPodReady(pod) && (record.Name == label || strings.HasSuffix(record.Name, "-"+label))
	})
}
