// Package undo lists a workload's revisions, goes back to one of them, and restarts its pods.
package undo

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubectl/pkg/polymorphichelpers"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
)

// Masker hides a workload's secrets.
type Masker interface {
	// Text searches a text for known secrets.
	Text(text string) string
	// Field returns what may be shown of a field's path and of its value.
	Field(path string, value any) (string, any)
}

// Workload is a Deployment, a StatefulSet or a DaemonSet in its cluster.
type Workload struct {
	target rollout.Target
	client *kube.Client
	masker Masker
}

// NewWorkload takes a target that HasRevisions, and sends no request.
func NewWorkload(client *kube.Client, t rollout.Target, masker Masker) *Workload {
	return &Workload{t, client.NoRetryOnForbidden(), masker}
}

// Revision describes one version of a workload's pod template, with its secrets masked.
type Revision struct {
	Number int64 `json:"revision"`
	// Current means that the workload has this template now.
	Current bool     `json:"current"`
	Images  []string `json:"images"`
	// Changes are the differences from the revision listed before. The first has none.
	Changes []Change `json:"changes"`
	// ChangeCause is the annotation kubernetes.io/change-cause.
	ChangeCause string `json:"changeCause,omitempty"`
	// ReplicaSet and Pods are set only for a Deployment.
	ReplicaSet string    `json:"replicaSet,omitempty"`
	Pods       int32     `json:"pods,omitempty"`
	Created    time.Time `json:"created,omitzero"`

	stored rollout.StoredRevision
}

// Change is a fields.Difference as it is shown. A side is absent where the field is.
type Change struct {
	Path   string          `json:"path"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// History lists the revisions that are kept, the oldest first.
func (w *Workload) History(ctx context.Context) ([]Revision, error) {
	_, history, err := w.read(ctx)
	return history, err
}

func (w *Workload) get(ctx context.Context) (*kube.Object, error) {
	live, err := w.client.Get(ctx, w.target.Ref(), kube.Whole)
	if err == nil && live == nil {
		err = fmt.Errorf("%s was not found in the cluster", w.target)
	}
	return live, err
}

// read returns the workload's current pod template, and its revisions.
func (w *Workload) read(ctx context.Context) (*corev1.PodTemplateSpec, []Revision, error) {
	live, err := w.get(ctx)
	if err != nil {
		return nil, nil, err
	}
	current, err := rollout.Decode[corev1.PodTemplateSpec](object.PodTemplate(live.Object))
	if err != nil {
		return nil, nil, err
	}
	kept, err := rollout.ListRevisions(ctx, w.client, live)
	if err != nil {
		return nil, nil, err
	}
	history := make([]Revision, len(kept))
	for i, stored := range kept {
		history[i] = w.describe(stored, kept[max(i-1, 0)])
		history[i].Current = rollout.SameTemplate(*stored.Template, *current)
	}
	return current, history, nil
}

func (w *Workload) describe(stored, previous rollout.StoredRevision) Revision {
	revision := Revision{Number: stored.Number, Created: stored.Created, Changes: []Change{}, stored: stored}
	if set := stored.ReplicaSet; set != nil {
		revision.ReplicaSet, revision.Pods = set.Name, set.Status.Replicas
		revision.ChangeCause = w.masker.Text(set.Annotations[polymorphichelpers.ChangeCauseAnnotation])
	}
	for _, container := range stored.Template.Spec.Containers {
		_, image := w.masker.Field("spec.template.spec.containers["+container.Name+"].image", container.Image)
		revision.Images = append(revision.Images, fmt.Sprint(image))
	}
	for _, difference := range fields.Compare(previous.AsWorkload(), stored.AsWorkload()) {
		path, before := w.masker.Field(difference.Path, difference.Before)
		_, after := w.masker.Field(difference.Path, difference.After)
		revision.Changes = append(revision.Changes, Change{path, encode(before), encode(after)})
	}
	return revision
}

func encode(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	encoded, _ := json.Marshal(value) // it came from JSON
	return encoded
}
