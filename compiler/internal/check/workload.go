package check

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

func checkController(spec node) {
	if replicas, ok := spec.field("replicas").integer(); ok && replicas < 0 {
		spec.field("replicas").fail("cannot be negative")
	}
	checkMetadata(spec.field("template", "metadata"))
	checkSelector(spec)
}

func checkSelector(spec node) {
	selector, template := spec.field("selector"), spec.field("template")
	podLabels := template.field("metadata", "labels")
	if selector.value == nil {
		if podLabels.value != nil && template.field("spec", "containers").value != nil {
			spec.fail("needs a selector whose matchLabels are among the template's labels")
		}
		return
	}
	checkLabels(selector.field("matchLabels"))
	var typed metav1.LabelSelector
	var metadata metav1.ObjectMeta
	// A wrong type has been reported already.
	if template.value == nil || selector.isLate() || podLabels.isLate() ||
		runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(selector.fields(), &typed, true) != nil ||
		runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"labels": podLabels.value}, &metadata) != nil {
		return
	}
	parsed, err := metav1.LabelSelectorAsSelector(&typed)
	switch {
	case err != nil && len(typed.MatchExpressions) > 0:
		selector.fail("%v", err)
	case err != nil:
	case selector.fields() != nil && parsed.Empty():
		selector.fail("selects every pod: give it matchLabels")
	case !parsed.Matches(labels.Set(metadata.Labels)):
		selector.fail("{%s} does not match the template's labels {%s}", parsed, labels.Set(metadata.Labels))
	}
}

// checkSurge refuses a rolling update that could neither add nor remove a pod.
func checkSurge(spec node, kind kubeschema.GroupKind) {
	strategy, surgeDefaultsToZero := spec.field("strategy"), false
	if kind == object.DaemonSet {
		strategy, surgeDefaultsToZero = spec.field("updateStrategy"), true
	}
	if name := strategy.field("type").value; name != nil && name != "RollingUpdate" {
		return
	}
	rolling := strategy.field("rollingUpdate")
	surge := rolling.field("maxSurge")
	if isZero(rolling.field("maxUnavailable")) && (isZero(surge) || surge.value == nil && surgeDefaultsToZero) {
		rolling.field("maxUnavailable").fail("maxSurge and maxUnavailable cannot both be zero, since no pod could ever be replaced")
	}
}

func isZero(n node) bool {
	count, ok := n.integer()
	return ok && count == 0 || n.value == "0%"
}

func checkPodSpec(spec node) {
	checkLabels(spec.field("nodeSelector"))
	for _, volume := range spec.field("volumes").items() {
		volume.field("name").must(dnsLabel)
	}
	for _, container := range append(spec.field("initContainers").items(), spec.field("containers").items()...) {
		container.field("name").must(dnsLabel)
		checkResources(container.field("resources"))
		for _, port := range container.field("ports").items() {
			checkPortNumber(port.field("containerPort"))
			if name := port.field("name"); name.value != "" {
				name.must(portName)
			}
		}
	}
}

func checkPortNumber(port node) {
	if number, ok := port.integer(); ok && (number < 1 || number > 65535) {
		port.fail("%d is not a port, which is from 1 to 65535", number)
	}
}

func checkResources(resources node) {
	for name := range resources.field("requests").fields() {
		request, limit := resources.field("requests", name), resources.field("limits", name)
		requested, hasRequest := quantityOf(request)
		allowed, hasLimit := quantityOf(limit)
		if hasRequest && hasLimit && requested.Cmp(allowed) > 0 {
			request.fail("%v is more than the limit of %v", request.value, limit.value)
		}
	}
}

// quantityOf rounds as the server does before it compares.
func quantityOf(n node) (resource.Quantity, bool) {
	quantity, err := resource.ParseQuantity(strings.TrimSpace(fmt.Sprint(n.value)))
	quantity.RoundUp(resource.Milli)
	return quantity, err == nil
}
