package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// mustHold are the conditions that must be true where an object has them. kstatus knows only Ready.
var mustHold = []string{"Ready", "Available", "Synced", "Accepted", "Programmed"}

// condition is one item of status.conditions.
type condition struct {
	name, status, why string
	changed           time.Time
	// outdated means that it is about an earlier generation, and current that it says it is about this one.
	outdated, current bool
}

func (c condition) String() string {
	return strings.TrimSuffix(fmt.Sprintf("its condition %s is %s: %s", c.name, c.status, c.why), ": ")
}

// conditionsOf has the newest condition of each type. Of two with the same time, that is the later one.
func conditionsOf(body map[string]any) map[string]condition {
	newest := map[string]condition{}
	for _, item := range object.Items(body, "status", "conditions") {
		text := func(field string) string { return object.Field[string](item, field) }
		c := condition{name: text("type"), status: "Unknown", why: cmp.Or(text("message"), text("reason"))}
		for _, status := range []string{"True", "False"} {
			if strings.EqualFold(fmt.Sprint(item["status"]), status) {
				c.status = status
			}
		}
		for _, field := range []string{"lastTransitionTime", "lastUpdateTime"} {
			if at, err := time.Parse(time.RFC3339, text(field)); err == nil && at.After(c.changed) {
				c.changed = at
			}
		}
		if observed, _ := observedGeneration(item); observed > 0 {
			c.outdated, c.current = observed < generationOf(body), observed == generationOf(body)
		}
		if !c.changed.Before(newest[c.name].changed) {
			newest[c.name] = c
		}
	}
	return newest
}

// ByConditions is the default rule for a custom resource: kstatus, and the usual conditions that it does not know.
func ByConditions(body map[string]any) Result {
	conditions, generation := conditionsOf(body), generationOf(body)
	observed, reported := observedGeneration(object.Field[map[string]any](body, "status"))
	computed, err := kstatus.Compute(forKstatus(body, conditions))
	switch {
	case err != nil:
		return Result{NotYet, "its status cannot be read: " + err.Error()}
	case reported && observed != generation:
		return Result{NotYet, NotObserved}
	case computed.Status == kstatus.FailedStatus:
		// Without a generation, the failure may be the one that this change fixes.
		stalled := conditions[string(kstatus.ConditionStalled)]
		if stalled.outdated {
			return Result{NotYet, NotObserved}
		} else if reported || stalled.current {
			return Result{Failed, stalled.String()}
		}
		return Result{Stalled, stalled.String()}
	}
	for _, name := range mustHold {
		if _, found := conditions[name]; found {
			if result := require(conditions, name); result.State != Ready {
				return result
			}
		}
	}
	if degraded := conditions["Degraded"]; degraded.status == "True" {
		return Result{NotYet, degraded.String()}
	}
	if computed.Status != kstatus.CurrentStatus {
		return Result{NotYet, strings.TrimSuffix("its controller is still reconciling it: "+computed.Message, ": ")}
	}
	return Result{State: Ready}
}

// forKstatus is the object with a regular status. kstatus takes the first of a repeated condition, and refuses unusual types.
func forKstatus(body map[string]any, conditions map[string]condition) *unstructured.Unstructured {
	var items []any
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(conditions))) { // Stalled goes before Reconciling
		items = append(items, map[string]any{"type": name, "status": conditions[name].status, "message": conditions[name].why})
	}
	status := map[string]any{"conditions": items}
	if observed, reported := observedGeneration(object.Field[map[string]any](body, "status")); reported {
		status["observedGeneration"] = observed
	}
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": body["metadata"], "status": status}}
}

// ByCondition is ready when the object has that condition, and it is true.
func ByCondition(body map[string]any, name string) Result { return require(conditionsOf(body), name) }

func require(conditions map[string]condition, name string) Result {
	switch c, found := conditions[name]; {
	case !found:
		return Result{NotYet, fmt.Sprintf("it has no condition %s yet", name)}
	case c.outdated:
		return Result{NotYet, NotObserved}
	case c.status != "True":
		return Result{NotYet, c.String()}
	}
	return Result{State: Ready}
}
