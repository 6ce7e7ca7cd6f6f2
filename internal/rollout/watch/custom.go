package watch

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// custom checks a custom resource by the condition that was asked for, or by Ready if it has that.
func (sc *statusCheck) custom(item *unstructured.Unstructured) {
	current := func(fields map[string]any) bool {
		generation := object.Field[int64](fields, "observedGeneration")
		return generation == 0 || sc.observed(item, generation)
	}
	if !current(object.Field[map[string]any](item.Object, "status")) {
		return
	}
	wanted := cmp.Or(sc.options.Condition, "Ready")
	for _, condition := range object.Items(item.Object, "status", "conditions") {
		if object.Field[string](condition, "type") != wanted {
			continue
		}
		if !current(condition) {
			return
		}
		status := object.Field[string](condition, "status")
		if status == "True" {
			sc.status.pass(Ready)
			return
		}
		sc.status.Detail = fmt.Sprintf("its condition %s is %s", wanted, status)
		if why := cmp.Or(object.Field[string](condition, "message"), object.Field[string](condition, "reason")); why != "" {
			sc.status.Detail += ": " + why
		}
		return
	}
	if sc.options.Condition == "" {
		sc.status.pass(Ready)
		return
	}
	sc.status.Detail = fmt.Sprintf("it has no condition %s yet", wanted)
}
