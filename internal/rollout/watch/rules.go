package watch

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/internal/rollout/health"
)

// applyRules replaces the default readiness with that of the user's health rule, and reports whether one targets the object.
// A workload keeps its pod counts, and the cause of a stall.
func (sc *statusCheck) applyRules(body map[string]any) bool {
	rules, err := health.Compile(sc.object.Health)
	result, targeted := rules.Check(body)
	if err != nil {
		result, targeted = health.Result{State: health.Failed, Reason: err.Error()}, true
	}
	if !targeted {
		return false
	}
	before := sc.status
	sc.status = newStatus(sc.object.Target)
	sc.status.Desired, sc.status.Ready, sc.status.UpToDate, sc.status.Available = before.Desired, before.Ready, before.UpToDate, before.Available
	sc.status.set(result)
	if result.State == health.NotYet && before.State == Stuck && sc.object.HasPods() {
		sc.status = before
		sc.status.failed = false
		return true
	}
	sc.readErr, sc.forbidden = nil, nil
	return true
}

// bodyOf converts a cached object back.
func bodyOf(item metav1.Object) map[string]any {
	if body, ok := item.(*unstructured.Unstructured); ok {
		return body.Object
	}
	body, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(item) // it came from JSON
	return body
}
