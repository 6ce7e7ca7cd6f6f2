package normalize

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// LostPort is a name that Object takes from a port of some pods, since another name has the same number.
type LostPort struct {
	Namespace string
	Labels    labels.Set
	Name      string
	Number    int64
}

// LostPorts reads a body before Object changes it. namespace is for a body that names none.
func LostPorts(body map[string]any, namespace string) (lost []LostPort) {
	template := object.PodTemplate(body)
	for _, container := range containersOf(object.Field[map[string]any](template, "spec")) {
		for name, number := range lostNames(container) {
			lost = append(lost, LostPort{namespaceOf(body, namespace), setOf(object.Field[map[string]any](template, "metadata", "labels")), name, number})
		}
	}
	return lost
}

// NumberPorts puts the number where an object reaches pods by a lost name. It changes body, and returns the numbers.
func NumberPorts(body map[string]any, namespace string, lost []LostPort) (numbers []int64) {
	if len(lost) == 0 {
		return nil
	}
	for _, use := range portUses(body) {
		for _, port := range lost {
			if use.holder[use.nameField] == port.Name && use.selects(port.Labels) && (use.anyNamespace || port.Namespace == namespaceOf(body, namespace)) {
				delete(use.holder, use.nameField)
				use.holder[use.numberField], numbers = port.Number, append(numbers, port.Number)
			}
		}
	}
	return numbers
}

// portUse is a place that may name a container's port.
type portUse struct {
	holder                 map[string]any
	nameField, numberField string
	selects                func(labels.Set) bool
	anyNamespace           bool
}

func portUses(body map[string]any) (uses []portUse) {
	spec := object.Field[map[string]any](body, "spec")
	add := func(holders []map[string]any, use portUse) {
		for _, use.holder = range holders {
			uses = append(uses, use)
		}
	}
	switch key := object.KeyOf(body); key.GroupKind().String() {
	case "Service":
		if selector := setOf(object.Field[map[string]any](spec, "selector")); len(selector) > 0 {
			add(object.Items(spec, "ports"), portUse{nameField: "targetPort", numberField: "targetPort", selects: matching(map[string]any{"matchLabels": spec["selector"]})})
		}
	case "NetworkPolicy.networking.k8s.io":
		for _, rule := range object.Items(spec, "ingress") {
			add(object.Items(rule, "ports"), portUse{nameField: "port", numberField: "port", selects: matching(object.Field[map[string]any](spec, "podSelector"))})
		}
		for _, rule := range object.Items(spec, "egress") {
			peers := object.Items(rule, "to")
			if len(peers) == 0 {
				peers = []map[string]any{{"namespaceSelector": true}} // any pod
			}
			for _, peer := range peers {
				if peer["ipBlock"] == nil {
					selects := matching(object.Field[map[string]any](peer, "podSelector"))
					add(object.Items(rule, "ports"), portUse{nameField: "port", numberField: "port", selects: selects, anyNamespace: peer["namespaceSelector"] != nil})
				}
			}
		}
	case "PodMonitor.monitoring.coreos.com":
		selects := matching(object.Field[map[string]any](spec, "selector"))
		add(object.Items(spec, "podMetricsEndpoints"), portUse{nameField: "port", numberField: "targetPort", selects: selects, anyNamespace: spec["namespaceSelector"] != nil})
	}
	return uses
}

// matching reads a label selector. One that is not valid matches nothing, and the server refuses it.
func matching(content map[string]any) func(labels.Set) bool {
	var written metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(content, &written) != nil {
		return func(labels.Set) bool { return false }
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	return func(set labels.Set) bool { return err == nil && selector.Matches(set) }
}

func setOf(content map[string]any) labels.Set {
	set := labels.Set{}
	for name, value := range content {
		set[name], _ = value.(string)
	}
	return set
}

func namespaceOf(body map[string]any, fallback string) string {
	return cmp.Or(object.KeyOf(body).Namespace, fallback)
}
