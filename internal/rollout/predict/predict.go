// Package predict says what a change to a workload will do to its pods. It sends no request.
package predict

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"
	"k8s.io/utils/ptr"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
)

// The effects of a change on a workload's pods.
const (
	EffectNone     = "none"
	EffectScale    = "scale"
	EffectRollout  = "rollout"
	EffectRollback = "rollback"
)

// Rollout is what a change to a workload will do to its pods.
type Rollout struct {
	// Effect is scale, rollout, rollback or none.
	Effect string `json:"effect"`
	// MaxPods and MinAvailable bound a rollout or a rollback.
	MaxPods      *int `json:"maxPods,omitempty"`
	MinAvailable *int `json:"minAvailable,omitempty"`
	// Revision is the one that a rollback scales up again.
	Revision int64 `json:"revision,omitempty"`
	Paused   bool  `json:"paused,omitempty"`
	// Causes are the template's fields that change.
	Causes []string `json:"causes,omitempty"`
	// Downtime is why no pod will be available for a while, if that is so.
	Downtime string `json:"downtime,omitempty"`
	// Summary says it all in a sentence.
	Summary string `json:"summary"`
}

// Update compares a live Deployment, StatefulSet or DaemonSet with the server's
// dry run of its next version, of which only the spec counts. The ReplicaSets may be all of its namespace.
func Update(live, next map[string]any, replicaSets []map[string]any) (Rollout, error) {
	switch key := object.KeyOf(live); {
	case key.Is(object.StatefulSet):
		before, after, err := decodeBoth[appsv1.StatefulSet](live, next)
		if err != nil {
			return Rollout{}, err
		}
		return predictStatefulSet(before, after), nil
	case key.Is(object.DaemonSet):
		before, after, err := decodeBoth[appsv1.DaemonSet](live, next)
		if err != nil {
			return Rollout{}, err
		}
		return predictDaemonSet(before, after), nil
	}
	before, after, err := decodeBoth[appsv1.Deployment](live, next)
	if err != nil {
		return Rollout{}, err
	}
	sets, err := setsOf(before, replicaSets)
	if err != nil {
		return Rollout{}, err
	}
	return predictDeployment(before, after, sets)
}

func predictDeployment(before, after *appsv1.Deployment, sets rollout.ReplicaSets) (Rollout, error) {
	from, to := int(ptr.Deref(before.Spec.Replicas, 1)), int(ptr.Deref(after.Spec.Replicas, 1))
	p := scaling(from, to)
	if to > 0 && replacesPods(before, after, sets) {
		most, fewest, downtime, err := bounds(after.Spec.Strategy, to)
		if err != nil {
			return Rollout{}, fmt.Errorf("the strategy of Deployment %s: %w", before.Name, err)
		}
		how := "a new ReplicaSet replaces every pod"
		old := sets.With(after.Spec.Template)
		if old != nil {
			how = fmt.Sprintf("an old ReplicaSet (rollout revision %d) replaces every pod", rollout.RevisionNumber(old))
		}
		p.roll(afterScaling(from, to, how), most, fewest, downtime)
		if old != nil {
			p.Effect, p.Revision = EffectRollback, rollout.RevisionNumber(old)
		}
	}
	p.Paused = after.Spec.Paused
	if p.Paused {
		p.Summary += "; the Deployment is paused, so no pod is replaced until it is resumed"
	}
	return p, nil
}

// scaling is the prediction for a workload whose pods are not replaced.
func scaling(from, to int) Rollout {
	switch {
	case to > from:
		return Rollout{Effect: EffectScale, Summary: fmt.Sprintf("adds %s (%d to %d); the others are not touched", rollout.Count(to-from, "pod"), from, to)}
	case to == 0 && from > 0:
		p := Rollout{Effect: EffectScale, Summary: fmt.Sprintf("removes every pod (%d to 0)", from)}
		p.Downtime = "it is scaled to no pods"
		return p
	case to < from:
		return Rollout{Effect: EffectScale, Summary: fmt.Sprintf("removes %s (%d to %d); the others are not touched", rollout.Count(from-to, "pod"), from, to)}
	}
	return Rollout{Effect: EffectNone, Summary: "no pod is touched"}
}

func afterScaling(from, to int, then string) string {
	if from == to {
		return then
	}
	return fmt.Sprintf("scales from %d to %d, and then %s", from, to, then)
}

// replacesPods allows for a paused Deployment, whose pods may be behind its template.
func replacesPods(before, after *appsv1.Deployment, sets rollout.ReplicaSets) bool {
	edited := !rollout.SameTemplate(before.Spec.Template, after.Spec.Template)
	if !before.Spec.Paused || len(sets) == 0 {
		return edited
	}
	return (edited || !after.Spec.Paused) && !rollout.SameTemplate(sets[0].Spec.Template, after.Spec.Template)
}

// bounds are the most pods and the fewest available ones during a Deployment's rollout, and why that may be none.
func bounds(strategy appsv1.DeploymentStrategy, replicas int) (most, fewest int, downtime string, err error) {
	rolling := strategy.RollingUpdate
	if rolling == nil {
		return replicas, 0, "the Recreate strategy stops every old pod before it starts a new one", nil
	}
	surge, unavailable, err := deploymentutil.ResolveFenceposts(rolling.MaxSurge, rolling.MaxUnavailable, int32(replicas))
	return replicas + int(surge), replicas - int(unavailable), "maxUnavailable lets every old pod stop before a new one is ready", err
}

// roll makes it a rollout. downtime is the reason to give if no pod stays available.
func (p *Rollout) roll(how string, most, fewest int, downtime string) {
	fewest = max(fewest, 0)
	p.Effect, p.MaxPods, p.MinAvailable = EffectRollout, &most, &fewest
	p.Summary = fmt.Sprintf("%s: at most %s, at least %d available", how, rollout.Count(most, "pod"), fewest)
	if fewest == 0 && most > 0 {
		p.Downtime = downtime
	}
}

// DowntimeWarning is the plan's warning for a Rollout's Downtime.
func DowntimeWarning(reason string) string { return "expect downtime: " + reason }

func setsOf(deployment *appsv1.Deployment, all []map[string]any) (rollout.ReplicaSets, error) {
	var sets []*appsv1.ReplicaSet
	for _, body := range all {
		if !metav1.IsControlledBy(&unstructured.Unstructured{Object: body}, deployment) {
			continue
		}
		set, err := rollout.Decode[appsv1.ReplicaSet](body)
		if err != nil {
			return nil, err
		}
		sets = append(sets, set)
	}
	return rollout.ByRevision(sets), nil
}

func decodeBoth[T any](live, next map[string]any) (before, after *T, err error) {
	if before, err = rollout.Decode[T](live); err == nil {
		after, err = rollout.Decode[T](next)
	}
	return before, after, err
}
