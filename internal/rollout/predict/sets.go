package predict

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
)

const onDeleteSummary = "none is replaced: " + rollout.OnDeleteReason

func predictStatefulSet(before, after *appsv1.StatefulSet) Rollout {
	from, to := int(ptr.Deref(before.Spec.Replicas, 1)), int(ptr.Deref(after.Spec.Replicas, 1))
	edited := !rollout.SameTemplate(before.Spec.Template, after.Spec.Template)
	// A partition that is lowered, or a change of strategy, lets an earlier edit reach more pods.
	released := before.Status.CurrentRevision != before.Status.UpdateRevision && rollout.Partition(after) < rollout.Partition(before)
	replaced := min(from, to) - rollout.Partition(after)
	if !edited {
		replaced = min(from, to, rollout.Partition(before)) - rollout.Partition(after)
	}
	p := scaling(from, to)
	switch {
	case edited && rollout.IsOnDelete(after):
		p.Summary = afterScaling(from, to, onDeleteSummary)
	case (edited || released) && replaced > 0:
		rolling := ptr.Deref(after.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
		atOnce := max(scaled(rolling.MaxUnavailable, to, false), 1)
		which := "every pod"
		if replaced < min(from, to) {
			which = fmt.Sprintf("%d of %d pods", replaced, to)
		}
		p.roll(afterScaling(from, to, fmt.Sprintf("replaces %s, %d at a time", which, atOnce)), to, to-min(atOnce, replaced),
			"a StatefulSet stops a pod before it starts the new one, and no other is left to serve")
	case edited && min(from, to) > 0:
		p.Summary = afterScaling(from, to, "none is replaced: the partition keeps every pod on its old template")
	}
	return p
}

func predictDaemonSet(before, after *appsv1.DaemonSet) Rollout {
	nodes, rolling := int(before.Status.DesiredNumberScheduled), after.Spec.UpdateStrategy.RollingUpdate
	edited := !rollout.SameTemplate(before.Spec.Template, after.Spec.Template)
	released := before.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType && int(before.Status.UpdatedNumberScheduled) < nodes
	p := scaling(nodes, nodes)
	switch onDelete := after.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType; {
	case edited && onDelete:
		p.Summary = onDeleteSummary
	case (edited || released) && !onDelete && rolling != nil:
		surge, unavailable := scaled(rolling.MaxSurge, nodes, true), scaled(rolling.MaxUnavailable, nodes, true)
		summary := fmt.Sprintf("replaces the pod on every node, %d at a time", max(cmp.Or(surge, unavailable), 1))
		if nodes == 0 {
			p.Effect, p.Summary = EffectRollout, "replaces the pod on every node; none has one now"
			break
		}
		p.roll(summary, nodes+min(surge, nodes), nodes-unavailable, "every node's pod stops before its new one starts")
	}
	return p
}

// scaled is a number, or a percentage of total. The server has checked it.
func scaled(amount *intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(amount, total, roundUp)
	return n
}

// Recreate says what deleting and creating a workload does to its pods.
func Recreate(live map[string]any) Rollout {
	p := Rollout{Effect: EffectRollout, MinAvailable: new(0), Summary: "every pod is deleted with it, and new ones are started: at least 0 available"}
	if object.KeyOf(live).Is(object.DaemonSet) || object.Field[int64](live, "spec", "replicas") > 0 {
		p.Downtime = "it is deleted and created again, so every old pod stops"
	}
	return p
}
