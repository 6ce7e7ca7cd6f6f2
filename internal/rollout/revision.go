package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Revision is one version of a workload's pod template, as a ReplicaSet or a ControllerRevision keeps it.
type Revision struct {
	Number   int64
	Created  time.Time
	Template *corev1.PodTemplateSpec
}

// OfReplicaSet is the revision that a Deployment's ReplicaSet holds, or nil for nil.
func OfReplicaSet(set *appsv1.ReplicaSet) *Revision {
	if set == nil {
		return nil
	}
	return &Revision{RevisionNumber(set), set.CreationTimestamp.Time, withoutHash(set.Spec.Template)}
}

// OfControllerRevision is a revision of a StatefulSet or a DaemonSet.
func OfControllerRevision(record *appsv1.ControllerRevision) *Revision {
	var set appsv1.DaemonSet                  // a StatefulSet has its template in the same place
	_ = json.Unmarshal(record.Data.Raw, &set) // the controller wrote it
	return &Revision{record.Revision, record.CreationTimestamp.Time, &set.Spec.Template}
}

// StoredRevision is a Revision as the server returned it.
type StoredRevision struct {
	Revision
	// ReplicaSet is nil unless the workload is a Deployment.
	ReplicaSet *appsv1.ReplicaSet
	// RawTemplate also has the fields that are newer than Alchemy's Go types.
	RawTemplate map[string]any
}

// ListRevisions reads the revisions of a live Deployment, StatefulSet or DaemonSet, the oldest first.
func ListRevisions(ctx context.Context, client *kube.Client, workload *kube.Object) ([]StoredRevision, error) {
	resource, read := ControllerRevisions, readControllerRevision
	if object.KeyOf(workload.Object).Is(object.Deployment) {
		resource, read = kube.ReplicaSets, readReplicaSet
	}
	selector, err := Decode[metav1.LabelSelector](object.Field[map[string]any](workload.Object, "spec", "selector"))
	if err != nil {
		return nil, err
	}
	listed, err := client.List(ctx, resource.In(workload.GetNamespace()), metav1.FormatLabelSelector(selector), kube.Whole)
	if err != nil {
		return nil, err
	}
	var revisions []StoredRevision
	for _, item := range listed {
		if !metav1.IsControlledBy(item, workload) {
			continue
		}
		revision, err := read(runtime.DeepCopyJSON(item.Object))
		if err != nil {
			return nil, err
		}
		revisions = append(revisions, revision)
	}
	slices.SortFunc(revisions, func(a, b StoredRevision) int { return cmp.Compare(a.Number, b.Number) })
	return revisions, nil
}

func readReplicaSet(body map[string]any) (StoredRevision, error) {
	set, err := Decode[appsv1.ReplicaSet](body)
	if err != nil {
		return StoredRevision{}, err
	}
	template := object.Field[map[string]any](body, "spec", "template")
	unstructured.RemoveNestedField(template, "metadata", "labels", appsv1.DefaultDeploymentUniqueLabelKey)
	return StoredRevision{*OfReplicaSet(set), set, template}, nil
}

func readControllerRevision(body map[string]any) (StoredRevision, error) {
	record, err := Decode[appsv1.ControllerRevision](body)
	if err != nil {
		return StoredRevision{}, err
	}
	// Its data is a strategic merge patch that replaces the template.
	template := object.Field[map[string]any](body, "data", "spec", "template")
	delete(template, "$patch")
	return StoredRevision{Revision: *OfControllerRevision(record), RawTemplate: template}, nil
}

// AsWorkload is a body with only the template, so that its fields have the paths that they have in the workload.
func (r StoredRevision) AsWorkload() map[string]any {
	return map[string]any{"spec": map[string]any{"template": r.RawTemplate}}
}
