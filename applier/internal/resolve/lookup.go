package resolve

import (
	"context"
	"encoding/base64"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
)

// lookups answers Helm's template function `lookup` for one resource. It asks the cluster each question once.
type lookups struct {
	cluster *clusters.Cluster
	masker  *mask.Masker
	// hides picks the objects that the chart is not to find.
	hides func(object.Key) bool

	mu      sync.Mutex
	answers map[question][]*kube.Object
	// foundSecret means that the chart has seen a Secret.
	foundSecret bool
}

// question is for one object, or for a list if it has no name.
type question struct {
	kind            kubeschema.GroupVersionKind
	namespace, name string
}

func (l *lookups) find(ctx context.Context, q question, how late.Filling) (map[string]any, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	found, asked := l.answers[q]
	if !asked {
		var err error
		if found, err = l.read(ctx, q); err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("lookup: %w", err)
		}
		if l.answers == nil {
			l.answers = map[question][]*kube.Object{}
		}
		l.answers[q] = found
	}
	if found == nil {
		return nil, nil
	}
	items := []any{}
	for _, o := range list.Filter(found, func(o *kube.Object) bool { return !l.hides(object.KeyOf(o.Object)) }) {
		if q.kind.GroupKind() == object.Secret {
			l.foundSecret = true
			l.masker.AddSecret(o.Object)
			if how.ForSecrets != "" {
				o = withPlaceholder(o, how.ForSecrets)
			}
		}
		items = append(items, o.Object)
	}
	switch {
	case q.name == "":
		return map[string]any{"apiVersion": q.kind.GroupVersion().String(), "kind": q.kind.Kind + "List", "items": items}, nil
	case len(items) == 0:
		return nil, nil
	}
	return items[0].(map[string]any), nil
}

// read returns nil if there is no such object or kind, and an empty slice for an empty list.
func (l *lookups) read(ctx context.Context, q question) ([]*kube.Object, error) {
	client := l.cluster.Client.NoRetryOnForbidden()
	apis, err := l.cluster.Client.APIs(ctx)
	if err != nil {
		return nil, err
	}
	resource, served := apis.Resource(q.kind)
	if !served || (resource.Namespaced && q.namespace == "" && q.name != "") {
		return nil, nil
	}
	if q.name == "" {
		found, err := client.List(ctx, resource.In(q.namespace), "", kube.Whole)
		return append([]*kube.Object{}, found...), err
	}
	one, err := client.Get(ctx, resource.In(q.namespace).Named(q.name), kube.Whole)
	if one == nil {
		return nil, err
	}
	return []*kube.Object{one}, nil
}

// withPlaceholder returns a copy of a Secret that has the placeholder for each value.
func withPlaceholder(secret *kube.Object, placeholder string) *kube.Object {
	secret = secret.DeepCopy()
	data := object.Field[map[string]any](secret.Object, "data")
	for key := range data {
		data[key] = base64.StdEncoding.EncodeToString([]byte(placeholder))
	}
	if annotations := object.Field[map[string]any](secret.Object, "metadata", "annotations"); annotations[corev1.LastAppliedConfigAnnotation] != nil {
		annotations[corev1.LastAppliedConfigAnnotation] = placeholder
	}
	return secret
}
