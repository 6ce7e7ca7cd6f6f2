package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/kubectl/pkg/polymorphichelpers"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Workload is a Deployment, a StatefulSet or a DaemonSet in its cluster.
type Workload struct {
	target  Target
	client  kubernetes.Interface
	objects dynamic.ResourceInterface
}

// NewWorkload takes a target that HasRevisions, and makes no request. It retries a failing server for as long as patience.
func NewWorkload(config *rest.Config, t Target, patience time.Duration) (*Workload, error) {
	config = rest.CopyConfig(config)
	// kubectl's rollback names no field manager, so the server takes the user agent for it.
	config.UserAgent = kube.FieldManager
	config.Timeout = patience + requestTimeout
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return retrier{next, patience} })
	client, objects, err := newClients(config)
	if err != nil {
		return nil, err
	}
	resource, _ := meta.UnsafeGuessKindToResource(t.kind())
	return &Workload{t, client, objects.Resource(resource).Namespace(t.Namespace)}, nil
}

// Revision is one version of a workload's pod template. Its text is not masked.
type Revision struct {
	Number int64 `json:"revision"`
	// Current means that the workload has this template now.
	Current bool     `json:"current"`
	Images  []string `json:"images"`
	// Changes lead here from the revision listed before. The first has none.
	Changes []Change `json:"changes"`
	// ChangeCause is the annotation kubernetes.io/change-cause.
	ChangeCause string `json:"changeCause,omitempty"`
	// ReplicaSet and Pods are a Deployment's only.
	ReplicaSet string    `json:"replicaSet,omitempty"`
	Pods       int32     `json:"pods,omitempty"`
	Created    time.Time `json:"created,omitzero"`

	template *corev1.PodTemplateSpec
}

// History lists the revisions that are kept, the oldest first.
func (w *Workload) History(ctx context.Context) ([]Revision, error) {
	_, history, err := w.read(ctx)
	return history, err
}

func (w *Workload) read(ctx context.Context) (*unstructured.Unstructured, []Revision, error) {
	live, err := w.objects.Get(ctx, w.target.Name, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	current, err := templateOf(live)
	if err != nil {
		return nil, nil, err
	}
	viewer, err := polymorphichelpers.HistoryViewerFor(w.target.key().GroupKind(), w.client)
	if err != nil {
		return nil, nil, err
	}
	kept, err := viewer.GetHistory(w.target.Namespace, w.target.Name)
	if err != nil {
		return nil, nil, err
	}
	created, err := w.recordTimes(ctx, live)
	if err != nil {
		return nil, nil, err
	}
	history := []Revision{}
	var before *corev1.PodTemplateSpec
	for _, number := range slices.Sorted(maps.Keys(kept)) {
		revision, err := readRevision(kept[number])
		if err != nil {
			return nil, nil, err
		}
		revision.Number, revision.Current = number, sameTemplate(*revision.template, *current)
		revision.Created = cmp.Or(revision.Created, created[number])
		if revision.Changes, err = changesBetween(cmp.Or(before, revision.template), revision.template); err != nil {
			return nil, nil, err
		}
		history, before = append(history, revision), revision.template
	}
	return live, history, nil
}

func templateOf(workload *unstructured.Unstructured) (*corev1.PodTemplateSpec, error) {
	return decode[corev1.PodTemplateSpec](object.Field[map[string]any](workload.Object, "spec", "template"))
}

// recordTimes says when each of a StatefulSet's or a DaemonSet's revisions was made, which kubectl's history leaves out.
func (w *Workload) recordTimes(ctx context.Context, live *unstructured.Unstructured) (map[int64]time.Time, error) {
	if w.target.key().Is(object.Deployment) {
		return nil, nil
	}
	records, err := w.client.AppsV1().ControllerRevisions(w.target.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	created := map[int64]time.Time{}
	for _, record := range records.Items {
		if metav1.IsControlledBy(&record, live) {
			created[record.Revision] = record.CreationTimestamp.Time
		}
	}
	return created, nil
}

func readRevision(kept runtime.Object) (Revision, error) {
	var revision Revision
	var template corev1.PodTemplateSpec
	switch kept := kept.(type) {
	case *appsv1.ReplicaSet:
		template = kept.Spec.Template
		revision = Revision{
			ReplicaSet: kept.Name, Pods: kept.Status.Replicas, Created: kept.CreationTimestamp.Time,
			ChangeCause: kept.Annotations[polymorphichelpers.ChangeCauseAnnotation],
		}
	case *appsv1.StatefulSet:
		template = kept.Spec.Template
	case *appsv1.DaemonSet:
		template = kept.Spec.Template
	default:
		return Revision{}, fmt.Errorf("a %T is no revision", kept)
	}
	for _, container := range template.Spec.Containers {
		revision.Images = append(revision.Images, container.Image)
	}
	revision.template = withoutHash(template)
	return revision, nil
}
