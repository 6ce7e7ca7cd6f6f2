package rollout

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"
	"k8s.io/utils/ptr"
)

// The effects of a change on a Deployment's pods.
const (
	EffectNone     = "none"
	EffectScale    = "scale"
	EffectRollout  = "rollout"
	EffectRollback = "rollback"
)

// Prediction is what a change to a Deployment will do to its pods.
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

// Predict compares a live Deployment with the server's dry run of its next
// version. The ReplicaSets may be all of its namespace.
func Predict(live, next map[string]any, replicaSets []map[string]any) (Prediction, error) {
	before, err := decode[appsv1.Deployment](live)
	if err != nil {
		return Prediction{}, err
	}
	after, err := decode[appsv1.Deployment](next)
	if err != nil {
		return Prediction{}, err
	}
	sets, err := setsOf(before, replicaSets)
	if err != nil {
		return Prediction{}, err
	}

	from, to := int(ptr.Deref(before.Spec.Replicas, 1)), int(ptr.Deref(after.Spec.Replicas, 1))
	p := Prediction{Effect: EffectNone, Paused: after.Spec.Paused, Summary: "no pod is touched"}
	switch {
	case replacesPods(before, after, sets):
		p.Effect, p.Summary = EffectRollout, "a new ReplicaSet replaces every pod"
		if old := sets.with(after.Spec.Template); old != nil {
			p.Effect, p.Revision = EffectRollback, revisionOf(old)
			p.Summary = fmt.Sprintf("the ReplicaSet of revision %d is raised again and replaces every pod", p.Revision)
		}
		if from != to {
			p.Summary = fmt.Sprintf("scales from %d to %d, and then %s", from, to, p.Summary)
		}
		if err := p.bound(after.Spec.Strategy, to); err != nil {
			return Prediction{}, fmt.Errorf("the strategy of Deployment %s: %w", after.Name, err)
		}
	case to > from:
		p.Effect = EffectScale
		p.Summary = fmt.Sprintf("adds %s (%d to %d); the others are not touched", count(to-from, "pod"), from, to)
	case to < from:
		p.Effect = EffectScale
		p.Summary = fmt.Sprintf("removes %s (%d to %d); the others are not touched", count(from-to, "pod"), from, to)
	}
	if p.Paused {
		p.Summary += "; the Deployment is paused, so no pod is replaced until it is resumed"
	}
	return p, nil
}

// replacesPods allows for a paused Deployment, whose pods may be behind its template.
func replacesPods(before, after *appsv1.Deployment, sets replicaSets) bool {
	edited := !sameTemplate(before.Spec.Template, after.Spec.Template)
	if !before.Spec.Paused || len(sets) == 0 {
		return edited
	}
	return (edited || !after.Spec.Paused) && !sameTemplate(sets[0].Spec.Template, after.Spec.Template)
}

func (p *Prediction) bound(strategy appsv1.DeploymentStrategy, replicas int) error {
	most, fewest := replicas, 0
	reason := "the Recreate strategy stops every old pod before it starts a new one"
	if rolling := strategy.RollingUpdate; rolling != nil {
		surge, unavailable, err := deploymentutil.ResolveFenceposts(rolling.MaxSurge, rolling.MaxUnavailable, int32(replicas))
		if err != nil {
			return err
		}
		most, fewest = replicas+int(surge), max(0, replicas-int(unavailable))
		reason = "maxUnavailable lets every old pod stop before a new one is ready"
	}
	p.MaxPods, p.MinAvailable = &most, &fewest
	p.Summary += fmt.Sprintf(": at most %s, at least %d available", count(most, "pod"), fewest)
	if fewest == 0 && replicas > 0 {
		p.expectDowntime(reason)
	}
	return nil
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

func decode[T any](body map[string]any) (*T, error) {
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(body, typed); err != nil {
		return nil, fmt.Errorf("reading a %T: %w", *typed, err)
	}
	return typed, nil
}
