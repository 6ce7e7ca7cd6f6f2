package object

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds that Alchemy treats specially.
var (
	Namespace         = schema.GroupKind{Kind: "Namespace"}
	ServiceAccount    = schema.GroupKind{Kind: "ServiceAccount"}
	ConfigMap         = schema.GroupKind{Kind: "ConfigMap"}
	Secret            = schema.GroupKind{Kind: "Secret"}
	Service           = schema.GroupKind{Kind: "Service"}
	Pod               = schema.GroupKind{Kind: "Pod"}
	PVC               = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Volume            = schema.GroupKind{Kind: "PersistentVolume"}
	Deployment        = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	StatefulSet       = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	DaemonSet         = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	ReplicaSet        = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	Job               = schema.GroupKind{Group: "batch", Kind: "Job"}
	CronJob           = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	CRD               = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	APIService        = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	Role              = schema.GroupKind{Group: rbacGroup, Kind: "Role"}
	ClusterRole       = schema.GroupKind{Group: rbacGroup, Kind: "ClusterRole"}
	RoleBinding       = schema.GroupKind{Group: rbacGroup, Kind: "RoleBinding"}
	ClusterBinding    = schema.GroupKind{Group: rbacGroup, Kind: "ClusterRoleBinding"}
	ValidatingWebhook = schema.GroupKind{Group: admissionGroup, Kind: "ValidatingWebhookConfiguration"}
	MutatingWebhook   = schema.GroupKind{Group: admissionGroup, Kind: "MutatingWebhookConfiguration"}

	// Workloads keep pods running.
	Workloads = []schema.GroupKind{Deployment, StatefulSet, DaemonSet, ReplicaSet, Job, CronJob}
	// Revisioned workloads keep their earlier pod templates, and roll from one to the next.
	Revisioned = []schema.GroupKind{Deployment, StatefulSet, DaemonSet}
	// Interceptors make the API server send other requests to a webhook or an aggregated API.
	Interceptors = []schema.GroupKind{ValidatingWebhook, MutatingWebhook, APIService}
)

const (
	rbacGroup      = "rbac.authorization.k8s.io"
	admissionGroup = "admissionregistration.k8s.io"
)

// levels is the kind order. The empty level takes any other kind.
var levels = [][]schema.GroupKind{
	{Namespace},
	{CRD},
	slices.Concat([]schema.GroupKind{ServiceAccount, Role, ClusterRole, Volume}, classes, podRules),
	slices.Concat([]schema.GroupKind{ConfigMap, Secret, RoleBinding, ClusterBinding, PVC}, deviceClaims),
	{Service},
	slices.Concat(Workloads, kindsOf("", "Pod", "ReplicationController")),
	{},
	Interceptors,
}

// These affect how a pod or a PVC is admitted and started, so they are applied before it.
var (
	classes = slices.Concat(
		kindsOf("scheduling.k8s.io", "PriorityClass"), kindsOf("node.k8s.io", "RuntimeClass"), kindsOf("resource.k8s.io", "DeviceClass"),
		kindsOf("storage.k8s.io", "StorageClass", "VolumeAttributesClass", "CSIDriver"), kindsOf("networking.k8s.io", "IngressClass"))
	podRules     = slices.Concat(kindsOf("", "ResourceQuota", "LimitRange"), kindsOf("networking.k8s.io", "NetworkPolicy"), kindsOf("policy", "PodDisruptionBudget"))
	deviceClaims = kindsOf("resource.k8s.io", "ResourceClaim", "ResourceClaimTemplate")
)

func kindsOf(group string, names ...string) (kinds []schema.GroupKind) {
	for _, name := range names {
		kinds = append(kinds, schema.GroupKind{Group: group, Kind: name})
	}
	return kinds
}

// Level is a kind's place in the kind order. Objects of one level are applied in parallel.
func Level(kind schema.GroupKind) int {
	other := 0
	for level, kinds := range levels {
		if slices.Contains(kinds, kind) {
			return level
		}
		if len(kinds) == 0 {
			other = level
		}
	}
	return other
}

// clusterScoped lists, for each built-in group, its kinds that have no namespace.
var clusterScoped = map[string][]string{
	"":                             {"Namespace", "Node", "PersistentVolume", "ComponentStatus"},
	"apps":                         nil,
	"autoscaling":                  nil,
	"batch":                        nil,
	"coordination.k8s.io":          nil,
	"discovery.k8s.io":             nil,
	"events.k8s.io":                nil,
	"extensions":                   {"PodSecurityPolicy"},
	"policy":                       {"PodSecurityPolicy"},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"certificates.k8s.io":          {"CertificateSigningRequest", "ClusterTrustBundle"},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"networking.k8s.io":            {"IngressClass", "IPAddress", "ServiceCIDR"},
	"node.k8s.io":                  {"RuntimeClass"},
	"resource.k8s.io":              {"DeviceClass", "DeviceTaintRule", "ResourceSlice"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"storage.k8s.io":               {"StorageClass", "CSIDriver", "CSINode", "VolumeAttachment", "VolumeAttributesClass"},
	rbacGroup:                      {"ClusterRole", "ClusterRoleBinding"},
	admissionGroup: {
		"ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
		"MutatingWebhookConfiguration", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
	},
}

// BuiltinScope says, with no cluster, whether a kind is namespaced. Only built-in groups are known.
func BuiltinScope(kind schema.GroupKind) (namespaced, known bool) {
	kinds, known := clusterScoped[kind.Group]
	return known && !slices.Contains(kinds, kind.Kind), known
}
