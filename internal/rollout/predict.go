package rollout

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"
	"k8s.io/utils/ptr"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// The effects of a change on a workload's pods.
const (
	EffectNone     = "none"
	EffectScale    = "scale"
	EffectRollout  = "rollout"
	EffectRollback = "rollback"
)

// Prediction is what a change to a workload will do to its pods.
type Prediction struct {
	Effect string
	// MaxPods and MinAvailable bound a rollout or a rollback.
	MaxPods, MinAvailable *int
	// Revision is the one that a rollback raises again.
	Revision int64
	Paused   bool
	// Downtime is why no pod will be available for a while, if that is so.
	Downtime string
	Summary  string
	Warnings []string
}

// Predict compares a live Deployment, StatefulSet or DaemonSet with the server's
// dry run of its next version, of which only the spec counts. The ReplicaSets may be all of its namespace.
func Predict(live, next map[string]any, replicaSets []map[string]any) (Prediction, error) {
	switch key := object.KeyOf(live); {
	case key.Is(object.StatefulSet):
		before, after, err := decodeBoth[appsv1.StatefulSet](live, next)
		if err != nil {
			return Prediction{}, err
		}
		return predictStatefulSet(before, after), nil
	case key.Is(object.DaemonSet):
		before, after, err := decodeBoth[appsv1.DaemonSet](live, next)
		if err != nil {
			return Prediction{}, err
		}
		return predictDaemonSet(before, after), nil
	}
	before, after, err := decodeBoth[appsv1.Deployment](live, next)
	if err != nil {
		return Prediction{}, err
	}
	sets, err := setsOf(before, replicaSets)
	if err != nil {
		return Prediction{}, err
	}
	return predictDeployment(before, after, sets)
}

func predictDeployment(before, after *appsv1.Deployment, sets replicaSets) (Prediction, error) {
	from, to := int(ptr.Deref(before.Spec.Replicas, 1)), int(ptr.Deref(after.Spec.Replicas, 1))
	p := scaling(from, to)
	if replacesPods(before, after, sets) {
		most, fewest, downtime, err := bounds(after.Spec.Strategy, to)
		if err != nil {
			return Prediction{}, fmt.Errorf("the strategy of Deployment %s: %w", before.Name, err)
		}
		how := "a new ReplicaSet replaces every pod"
		old := sets.with(after.Spec.Template)
		if old != nil {
			how = fmt.Sprintf("an old ReplicaSet (rollout revision %d) replaces every pod", revisionOf(old))
		}
		p.roll(afterScaling(from, to, how), most, fewest, downtime)
		if old != nil {
			p.Effect, p.Revision = EffectRollback, revisionOf(old)
		}
	}
	p.Paused = after.Spec.Paused
	if p.Paused {
		p.Summary += "; the Deployment is paused, so no pod is replaced until it is resumed"
	}
	return p, nil
}

// scaling is the prediction for a workload whose pods are not replaced.
func scaling(from, to int) Prediction {
	switch {
	case to > from:
		return Prediction{Effect: EffectScale, Summary: fmt.Sprintf("adds %s (%d to %d); the others are not touched", count(to-from, "pod"), from, to)}
	case to == 0 && from > 0:
		p := Prediction{Effect: EffectScale, Summary: fmt.Sprintf("removes every pod (%d to 0)", from)}
		p.expectDowntime("it is scaled to no pods")
		return p
	case to < from:
		return Prediction{Effect: EffectScale, Summary: fmt.Sprintf("removes %s (%d to %d); the others are not touched", count(from-to, "pod"), from, to)}
	}
	return Prediction{Effect: EffectNone, Summary: "no pod is touched"}
}

func afterScaling(from, to int, then string) string {
	if from == to {
		return then
	}
	return fmt.Sprintf("scales from %d to %d, and then %s", from, to, then)
}

// replacesPods allows for a paused Deployment, whose pods may be behind its template.
func replacesPods(before, after *appsv1.Deployment, sets replicaSets) bool {
	edited := !sameTemplate(before.Spec.Template, after.Spec.Template)
	if !before.Spec.Paused || len(sets) == 0 {
		return edited
	}
	return (edited || !after.Spec.Paused) && !sameTemplate(sets[0].Spec.Template, after.Spec.Template)
}

// bounds are the most pods and the fewest available ones during a Deployment's rollout, and why that may be none.
func bounds(strategy appsv1.DeploymentStrategy, replicas int) (most, fewest int, downtime string, err error) {
	rolling := strategy.RollingUpdate
	if rolling == nil {
		return replicas, 0, "the Recreate strategy stops every old pod before it starts a new one", nil
	}
	surge, unavailable, err := deploymentutil.ResolveFenceposts(rolling.MaxSurge, rolling.MaxUnavailable, int32(replicas))
	if replicas == 0 {
		surge = 0
	}
	return replicas + int(surge), replicas - int(unavailable), "maxUnavailable lets every old pod stop before a new one is ready", err
}

// roll makes it a rollout. downtime is the reason to give if no pod stays available.
func (p *Prediction) roll(how string, most, fewest int, downtime string) {
	fewest = max(fewest, 0)
	p.Effect, p.MaxPods, p.MinAvailable = EffectRollout, &most, &fewest
	p.Summary = fmt.Sprintf("%s: at most %s, at least %d available", how, count(most, "pod"), fewest)
	if fewest == 0 && most > 0 {
		p.expectDowntime(downtime)
	}
}

func (p *Prediction) expectDowntime(reason string) {
	p.Downtime, p.Warnings = reason, append(p.Warnings, DowntimeWarning(reason))
}

// DowntimeWarning is how a prediction's Downtime stands among its Warnings.
func DowntimeWarning(reason string) string { return "expect downtime: " + reason }

func setsOf(deployment *appsv1.Deployment, all []map[string]any) (replicaSets, error) {
	var sets []*appsv1.ReplicaSet
	for _, body := range all {
		if !metav1.IsControlledBy(&unstructured.Unstructured{Object: body}, deployment) {
			continue
		}
		set, err := decode[appsv1.ReplicaSet](body)
		if err != nil {
			return nil, err
		}
		sets = append(sets, set)
	}
	return byRevision(sets), nil
}

func decodeBoth[T any](live, next map[string]any) (before, after *T, err error) {
	if before, err = decode[T](live); err == nil {
		after, err = decode[T](next)
	}
	return before, after, err
}

func decode[T any](body map[string]any) (*T, error) {
	typed := new(T)
	// Nothing here reads the managed fields, which would be half of the work.
	body = fields.Overlay(body, map[string]any{"metadata": map[string]any{"managedFields": nil}})
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(body, typed); err != nil {
		return nil, fmt.Errorf("reading a %T: %w", *typed, err)
	}
	return typed, nil
}
