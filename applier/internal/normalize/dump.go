package normalize

import (
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

var (
	serverMetadata = []string{
		"uid", "resourceVersion", "managedFields", "generation", "selfLink",
		"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	}
	// These are written by Kubernetes' own controllers, or by kubectl.
	systemAnnotations = []string{
		"kubectl.kubernetes.io/last-applied-configuration", "deprecated.daemonset.template.generation",
		"deployment.kubernetes.io/revision", "deployment.kubernetes.io/revision-history",
		"deployment.kubernetes.io/desired-replicas", "deployment.kubernetes.io/max-replicas",
		"pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller", "volume.kubernetes.io/selected-node",
		"volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner", "volume.kubernetes.io/storage-resizer",
		"batch.kubernetes.io/job-tracking", "endpoints.kubernetes.io/last-change-trigger-time", "kubernetes.io/service-account.uid",
	}
	systemFinalizers = []any{
		"kubernetes.io/pvc-protection", "kubernetes.io/pv-protection", "service.kubernetes.io/load-balancer-cleanup",
		"batch.kubernetes.io/job-tracking", "customresourcecleanup.apiextensions.k8s.io", "orphan", "foregroundDeletion",
	}
	jobLabels = []string{"controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"}
)

// dropServerFields takes out what the server sets, so that the output of `kubectl get -o yaml` can be applied.
func dropServerFields(key object.Key, body map[string]any) {
	metadata := object.Field[map[string]any](body, "metadata")
	managers := object.Items(metadata, "managedFields")
	if object.Field[string](metadata, "uid") != "" || object.Field[string](metadata, "resourceVersion") != "" || len(managers) > 0 {
		dropSystemMetadata(key, body)
		dropAssigned(key, body, managers)
	}
	drop(metadata, serverMetadata...)
	// Some custom kinds take their status from the user.
	_, builtin := object.BuiltinScope(key.GroupKind())
	if builtin || slices.ContainsFunc(managers, func(m map[string]any) bool { return m["subresource"] == "status" }) {
		delete(body, "status")
	}
}

func dropSystemMetadata(key object.Key, body map[string]any) {
	metadata := object.Field[map[string]any](body, "metadata")
	if key.Is(object.PVC) && object.Field[string](metadata, "annotations", "pv.kubernetes.io/bound-by-controller") != "" {
		drop(object.Field[map[string]any](body, "spec"), "volumeName")
	}
	// An owner is named by its UID. Once it has been recreated, that would get the object collected.
	drop(metadata, "ownerReferences")
	dropFrom(metadata, "annotations", systemAnnotations...)
	metadata["finalizers"] = slices.DeleteFunc(object.Field[[]any](metadata, "finalizers"), func(name any) bool { return slices.Contains(systemFinalizers, name) })
	dropEmpty(metadata, "finalizers")
}

// dropAssigned takes out what was given to the one object that was dumped, and would not fit one that is recreated.
func dropAssigned(key object.Key, body map[string]any, managers []map[string]any) {
	spec := object.Field[map[string]any](body, "spec")
	switch key.GroupKind() {
	case object.Service:
		dropAssignedAddresses(spec, managers)
	case object.Job:
		if spec["manualSelector"] != true {
			drop(spec, "selector")
			dropFrom(object.Field[map[string]any](body, "metadata"), "labels", jobLabels...)
			dropFrom(object.Field[map[string]any](spec, "template", "metadata"), "labels", jobLabels...)
		}
	case object.Pod:
		if !anyoneSet(managers, "f:nodeName") {
			drop(spec, "nodeName")
		}
	case object.Volume:
		drop(object.Field[map[string]any](spec, "claimRef"), "uid", "resourceVersion")
	case object.Namespace:
		dropFrom(body, "spec", "finalizers")
	case object.Secret:
		if body["type"] == "kubernetes.io/service-account-token" {
			dropFrom(body, "data", "token", "ca.crt", "namespace")
		}
	}
}

// dropAssignedAddresses keeps what the user chose. With no managers to tell, node ports stay, since clients outside rely on them.
func dropAssignedAddresses(spec map[string]any, managers []map[string]any) {
	if spec["clusterIP"] != "None" && !anyoneSet(managers, "f:clusterIP") && !anyoneSet(managers, "f:clusterIPs") {
		drop(spec, "clusterIP", "clusterIPs")
	}
	if len(managers) > 0 && !anyoneSet(managers, "f:healthCheckNodePort") {
		drop(spec, "healthCheckNodePort")
	}
	for _, port := range object.Items(spec, "ports") {
		if len(managers) > 0 && !anyoneSet(managers, "f:ports", fmt.Sprintf(`k:{"port":%v,"protocol":"%v"}`, port["port"], protocolOf(port)), "f:nodePort") {
			drop(port, "nodePort")
		}
	}
}

// anyoneSet reports whether some manager owns a field of the spec. Nobody owns one that the server assigned.
func anyoneSet(managers []map[string]any, path ...string) bool {
	return slices.ContainsFunc(managers, func(m map[string]any) bool {
		return object.Field[map[string]any](m, append([]string{"fieldsV1", "f:spec"}, path...)...) != nil
	})
}

func drop(holder map[string]any, names ...string) {
	for _, name := range names {
		delete(holder, name)
	}
}

// dropFrom drops keys of the map in a field, and then the field if that leaves it empty.
func dropFrom(holder map[string]any, field string, names ...string) {
	inner := object.Field[map[string]any](holder, field)
	drop(inner, names...)
	if len(inner) == 0 {
		delete(holder, field)
	}
}
