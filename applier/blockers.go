package applier

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
)

// findBlockers gives each step the departing Services that hold a node port it wants.
func (r *run) findBlockers(steps []*step) {
	for _, s := range steps {
		s.blockers = nil
		for _, i := range s.items {
			for _, port := range nodePorts(i.Key, i.Body) {
				s.blockers = append(s.blockers, filter(r.obstructive, func(d *departure) bool {
					return d.cluster == i.cluster && slices.Contains(d.ports, port)
				})...)
			}
		}
	}
}

// mayObstruct reports whether a departing object can stand in the way of an apply.
func (d *departure) mayObstruct() bool {
	return d.deletes() && (d.Is(object.Interceptors...) || len(d.ports) > 0)
}

func nodePorts(key object.Key, body map[string]any) []int64 {
	if !key.Is(object.Service) {
		return nil
	}
	ports := []int64{object.Field[int64](body, "spec", "healthCheckNodePort")}
	for _, port := range object.Items(body, "spec", "ports") {
		ports = append(ports, object.Field[int64](port, "nodePort"))
	}
	return filter(ports, func(port int64) bool { return port != 0 })
}

// freedPorts are the node ports that will be free by the time the item is applied.
func (i *item) freedPorts() []int64 {
	var ports []int64
	for _, d := range i.step.blockers {
		ports = append(ports, d.ports...)
	}
	if i.live != nil && (i.action == Recreate || i.action == Create) {
		ports = append(ports, nodePorts(i.Key, i.live.Object)...)
	}
	return ports
}

// withoutNodePorts leaves the given ports out of a trial, where their refusal would hide any other.
func withoutNodePorts(body map[string]any, ports []int64) map[string]any {
	if len(ports) == 0 {
		return body
	}
	body = runtime.DeepCopyJSON(body)
	for _, holder := range append(object.Items(body, "spec", "ports"), object.Field[map[string]any](body, "spec")) {
		for _, field := range []string{"nodePort", "healthCheckNodePort"} {
			if slices.Contains(ports, object.Field[int64](holder, field)) {
				delete(holder, field)
			}
		}
	}
	return body
}

// blamesDeparting reports whether a refusal came from a webhook that is still to be deleted, and sends that one first.
func (r *run) blamesDeparting(err error) bool {
	if r.ledger != nil || !kube.IsFromWebhook(err) {
		return false
	}
	for _, d := range r.obstructive {
		for _, webhook := range object.Items(d.live.Object, "webhooks") {
			if strings.Contains(err.Error(), strconv.Quote(object.Field[string](webhook, "name"))) {
				d.blamed.Store(true)
				return true
			}
		}
	}
	return false
}

// interceptors are the departing webhook configurations and APIServices that go before any apply.
func (r *run) interceptors() []*departure {
	return filter(r.obstructive, func(d *departure) bool {
		leftTheStack := r.byID[d.resource] == nil && !r.wanted.isUncertain()
		return d.Is(object.Interceptors...) && (leftTheStack || d.blamed.Load())
	})
}
