package advise

import (
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// immutableFields has, for each built-in kind, the fields that the API server does not let an update change.
var immutableFields = map[string][]string{
	"Deployment":  {"spec.selector"},
	"DaemonSet":   {"spec.selector"},
	"ReplicaSet":  {"spec.selector"},
	"StatefulSet": {"spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"},
	"Job": {
		"spec.selector", "spec.template", "spec.completions", "spec.completionMode", "spec.podFailurePolicy",
		"spec.backoffLimitPerIndex", "spec.successPolicy", "spec.managedBy",
	},
	"Pod":                      {"spec"},
	"Service":                  {"spec.clusterIP", "spec.loadBalancerClass"},
	"Secret":                   {"type"},
	"PersistentVolumeClaim":    {"spec.accessModes", "spec.storageClassName", "spec.volumeMode", "spec.volumeName", "spec.selector", "spec.dataSource", "spec.dataSourceRef"},
	"PersistentVolume":         {"spec.csi", "spec.nfs", "spec.hostPath", "spec.local", "spec.iscsi", "spec.volumeMode", "spec.nodeAffinity"},
	"ResourceQuota":            {"spec.scopes"},
	"RoleBinding":              {"roleRef"},
	"ClusterRoleBinding":       {"roleRef"},
	"StorageClass":             {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
	"CSIDriver":                {"spec.attachRequired", "spec.volumeLifecycleModes"},
	"PriorityClass":            {"value", "preemptionPolicy"},
	"RuntimeClass":             {"handler"},
	"IngressClass":             {"spec.controller"},
	"EndpointSlice":            {"addressType"},
	"CustomResourceDefinition": {"spec.scope", "spec.names.kind"},
}

// mutableWithin are the parts of those fields that can change. Alchemy grows a StatefulSet's volumes without a recreate.
var mutableWithin = map[string][]string{
	"StatefulSet": {".resources.requests.storage"},
	"Pod":         {".image", ".activeDeadlineSeconds"},
}

// serverDefaults are by a field's own name. To write one out, or to leave it out, is no change.
var serverDefaults = map[string]any{
	"type": "Opaque", "podManagementPolicy": "OrderedReady", "completionMode": "NonIndexed", "completions": int64(1), "volumeMode": "Filesystem",
	"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate", "preemptionPolicy": "PreemptLowerPriority", "attachRequired": true,
	"apiGroup": "rbac.authorization.k8s.io", "apiVersion": "v1", "kind": "PersistentVolumeClaim", "clusterIP": "",
}

// immutableChange names the first changed field that cannot be updated, or is empty.
func immutableChange(o *model.ObjectChange) string {
	if o.ID.IsCustom() {
		return ""
	}
	immutable := immutableFields[o.ID.Kind]
	if o.ID.Is(object.ConfigMap, object.Secret) && object.Field[bool](o.Live.Object, "immutable") {
		immutable = append(slices.Clip(immutable), "data", "binaryData", "immutable")
	}
	for _, d := range o.Differences {
		i := slices.IndexFunc(immutable, func(field string) bool { return fields.Under(d.Path, field) })
		byDefault := serverDefaults[d.Path[strings.LastIndexByte(d.Path, '.')+1:]]
		isDefault := func(value any) bool { return value == nil || value == byDefault }
		switch {
		case i < 0, isDefault(d.Before) && isDefault(d.After):
		case slices.ContainsFunc(mutableWithin[o.ID.Kind], func(end string) bool { return strings.HasSuffix(d.Path, end) }):
		case d.Path == "spec.clusterIP" && d.Before != "None" && isDefault(d.After):
			// The Service keeps its address.
		default:
			return immutable[i]
		}
	}
	return ""
}
