package rollout

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// StaleConfig names the ConfigMaps and Secrets that a revision's pods use, and will not find as they were.
type StaleConfig struct {
	// Changed ones were written by Alchemy after the revision was created.
	Changed []string `json:"changed,omitempty"`
	// Gone ones are used only by that revision, and no longer exist.
	Gone []string `json:"gone,omitempty"`
	// Unread ones could not be checked.
	Unread []string `json:"unread,omitempty"`
}

// Found reports whether an undo is known to leave some of the release in place.
func (c StaleConfig) Found() bool { return len(c.Changed)+len(c.Gone) > 0 }

// Summary reads like "a later release changed ConfigMap shop/web". It is empty unless Found.
func (c StaleConfig) Summary() string {
	var parts []string
	if len(c.Changed) > 0 {
		parts = append(parts, "changed "+strings.Join(c.Changed, ", "))
	}
	if len(c.Gone) > 0 {
		parts = append(parts, "deleted "+strings.Join(c.Gone, ", "))
	}
	if len(parts) == 0 {
		return ""
	}
	return "a later release " + strings.Join(parts, " and ")
}

// FindStaleConfig reads the configuration that a revision uses. current is the workload's template now.
func FindStaleConfig(ctx context.Context, client *kube.Client, namespace string, of Revision, current *corev1.PodTemplateSpec) (stale StaleConfig) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	used, usedNow := configOf(of.Template, namespace), configOf(current, namespace)
	for _, key := range slices.SortedFunc(maps.Keys(used), object.Key.Compare) {
		_, stillUsed := usedNow[key]
		ref := builtin(key.GroupKind().WithVersion("v1")).In(namespace).Named(key.Name)
		switch config, err := client.Get(ctx, ref, kube.Metadata); {
		case err == nil && config == nil:
			if used[key] && !stillUsed {
				stale.Gone = append(stale.Gone, key.String())
			}
		case err != nil:
			stale.Unread = append(stale.Unread, key.String())
		case rewrittenAfter(config, of.Created):
			stale.Changed = append(stale.Changed, key.String())
		}
	}
	return stale
}

func configOf(template *corev1.PodTemplateSpec, namespace string) map[object.Key]bool {
	body, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(template) // it came from JSON
	return object.ConfigOf(body, namespace)
}

// rewrittenAfter ignores the write that created the object, which one apply may make just after the workload's.
func rewrittenAfter(config metav1.Object, moment time.Time) bool {
	return slices.ContainsFunc(config.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == kube.FieldManager && entry.Time != nil && entry.Time.After(moment) && entry.Time.After(config.GetCreationTimestamp().Time)
	})
}
