package model

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// IsTerminating reports whether the object exists and is being deleted.
func IsTerminating(live *kube.Object) bool { return live != nil && live.GetDeletionTimestamp() != nil }

// Exists reports whether the object is there and is not being deleted.
func Exists(live *kube.Object) bool { return live != nil && !IsTerminating(live) }

// HasKeepPolicy reports whether the object has Helm's annotation for "never delete". Helm ignores case and spaces in it.
func HasKeepPolicy(o *kube.Object) bool {
	if o == nil {
		return false
	}
	policy := object.Field[string](o.Object, "metadata", "annotations", "helm.sh/resource-policy")
	return strings.EqualFold(strings.TrimSpace(policy), "keep")
}

// ManagedByAlchemy reports whether any of the object's fields was applied by some stack.
func ManagedByAlchemy(live *kube.Object) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool { return m.Manager == kube.FieldManager })
}

// IsOurs tells the recorded object from one that someone else has created under its name.
func IsOurs(entry *state.Entry, live *kube.Object) bool {
	if entry.Awaits != nil && entry.Awaits.Includes(live) {
		return true
	}
	if entry.UID != "" && !entry.Sending {
		return entry.UID == string(live.GetUID())
	}
	// A run may have created the object and stopped before it saved the UID. An object
	// with no fields, such as a bare Namespace, has no manager but those of its status, and the one that a second apply makes up.
	hasManager := slices.ContainsFunc(live.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool {
		return m.Subresource == "" && m.Manager != "before-first-apply"
	})
	return entry.UID == string(live.GetUID()) || ManagedByAlchemy(live) || !hasManager
}

// HelmRelease names a release of Helm's.
type HelmRelease struct{ Namespace, Name string }

// Identity is that of a HelmChart which installs the same release.
func (r HelmRelease) Identity() string { return "release " + r.Namespace + "/" + r.Name }

// HelmReleaseOf is the release that an object's annotations name. It is zero if there is none, or no object.
func HelmReleaseOf(live *kube.Object) HelmRelease {
	if live == nil {
		return HelmRelease{}
	}
	annotation := func(name string) string { return object.Field[string](live.Object, "metadata", "annotations", name) }
	release := HelmRelease{annotation("meta.helm.sh/release-namespace"), annotation("meta.helm.sh/release-name")}
	if len(validation.IsDNS1123Label(release.Namespace))+len(validation.IsValidLabelValue(release.Name)) > 0 {
		return HelmRelease{}
	}
	return release
}

// LastWrite is when a field manager, or any if that is empty, last changed the object. It is zero if the object does not show that.
func LastWrite(live *kube.Object, manager string) (last time.Time) {
	for _, m := range live.GetManagedFields() {
		if (manager == "" || m.Manager == manager) && m.Time != nil && m.Time.After(last) {
			last = m.Time.UTC()
		}
	}
	return last
}

// HasFailed reports whether a Job or a pod has ended in failure.
func HasFailed(job *kube.Object) bool {
	return job != nil && (object.Field[string](job.Object, "status", "phase") == "Failed" ||
		slices.ContainsFunc(object.Items(job.Object, "status", "conditions"), func(condition map[string]any) bool {
			return (condition["type"] == "Failed" || condition["type"] == "FailureTarget") && condition["status"] == "True"
		}))
}

// NodePorts lists the node ports that a Service holds or asks for.
func NodePorts(key object.Key, body map[string]any) []int64 {
	if !key.Is(object.Service) {
		return nil
	}
	ports := []int64{object.Field[int64](body, "spec", "healthCheckNodePort")}
	for _, port := range object.Items(body, "spec", "ports") {
		ports = append(ports, object.Field[int64](port, "nodePort"))
	}
	return slices.DeleteFunc(ports, func(port int64) bool { return port == 0 })
}

// SelectorOf is a workload's matchLabels as a label selector.
func SelectorOf(workload *kube.Object) string {
	selector := labels.Set{}
	for name, value := range object.Field[map[string]any](workload.Object, "spec", "selector", "matchLabels") {
		selector[name], _ = value.(string)
	}
	return selector.String()
}

// AddressOf is a LoadBalancer Service's host name or IP address, as it stands in a URL, or "".
func AddressOf(service *kube.Object) string {
	if service == nil {
		return ""
	}
	for _, ingress := range object.Items(service.Object, "status", "loadBalancer", "ingress") {
		address := cmp.Or(object.Field[string](ingress, "hostname"), object.Field[string](ingress, "ip"))
		if ip, err := netip.ParseAddr(address); err == nil && ip.Is6() {
			return "[" + address + "]"
		}
		if address != "" {
			return address
		}
	}
	return ""
}

// HasReplicas reports whether a body sets a count of replicas.
func HasReplicas(body map[string]any) bool {
	return object.Field[map[string]any](body, "spec")["replicas"] != nil
}

// Explain puts the server's less plain refusals into words that name the cause.
func Explain(err error) error {
	if kube.IsNamespaceTerminating(err) {
		return fmt.Errorf("its Namespace is terminating, and takes no new objects: %w", err)
	}
	return err
}
