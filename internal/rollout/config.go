package rollout

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// StaleConfig names the ConfigMaps and Secrets that a revision's pods use, and will not find as they were.
type StaleConfig struct {
	// Changed ones were written by Alchemy after the revision was made.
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

// staleConfig looks at the configuration of a revision, for a workload whose template is now current.
func staleConfig(ctx context.Context, client kubernetes.Interface, namespace string, of Revision, current *corev1.PodTemplateSpec) (stale StaleConfig) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	used, usedNow := configOf(of.template, namespace), configOf(current, namespace)
	for _, key := range slices.SortedFunc(maps.Keys(used), object.Key.Compare) {
		_, stillUsed := usedNow[key]
		switch config, err := readConfig(ctx, client, key); {
		case apierrors.IsNotFound(err):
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

func readConfig(ctx context.Context, client kubernetes.Interface, key object.Key) (metav1.Object, error) {
	if key.Is(object.Secret) {
		return client.CoreV1().Secrets(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	}
	return client.CoreV1().ConfigMaps(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
}

// rewrittenAfter leaves out the write that created the object, which may follow its workload's in one release.
func rewrittenAfter(config metav1.Object, moment time.Time) bool {
	return slices.ContainsFunc(config.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == kube.FieldManager && entry.Time != nil && entry.Time.After(latest(moment, config.GetCreationTimestamp().Time))
	})
}
