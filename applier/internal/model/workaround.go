package model

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Workaround is what is done first, so that the server takes an update which it would refuse.
type Workaround int

// The workarounds. The zero value is none.
const (
	// SwapStatefulSet grows a StatefulSet's PVCs, and replaces it under its running pods.
	SwapStatefulSet Workaround = iota + 1
	// RewriteInstances stores a CRD's instances at its storage version, so that the older versions can go.
	RewriteInstances
)

// VolumeOrigin says which of a StatefulSet's templates a PVC is from, and for which pod.
type VolumeOrigin struct {
	Template string
	Ordinal  int64
}

// OriginOf recognises a PVC that a StatefulSet created, by its name.
func OriginOf(volume, set *kube.Object) (origin VolumeOrigin, declared bool) {
	for _, template := range object.Items(set.Object, "spec", "volumeClaimTemplates") {
		name := object.Field[string](template, "metadata", "name")
		rest, found := strings.CutPrefix(volume.GetName(), name+"-"+set.GetName()+"-")
		if ordinal, err := strconv.ParseInt(rest, 10, 64); found && err == nil && volume.GetNamespace() == set.GetNamespace() {
			return VolumeOrigin{name, ordinal}, true
		}
	}
	return VolumeOrigin{}, false
}

var endsInOrdinal = regexp.MustCompile(`^(.+)-\d+$`)

// MayBeOf reports whether a PVC is named as those of a StatefulSet are, whatever its templates are called.
func MayBeOf(pvc, set object.Key) bool {
	stem := endsInOrdinal.FindStringSubmatch(pvc.Name)
	return stem != nil && pvc.Namespace == set.Namespace && strings.HasSuffix(stem[1], "-"+set.Name)
}

// IsPodOf reports whether a pod is named as those of a StatefulSet are.
func IsPodOf(pod, set *kube.Object) bool {
	stem := endsInOrdinal.FindStringSubmatch(pod.GetName())
	return stem != nil && stem[1] == set.GetName()
}

// Predecessor is an object that is deleted before the one that replaces it is created.
type Predecessor struct {
	*Removal
	// Refusal is the server's answer to the new object while the old one exists.
	Refusal error
}

// withheld takes the place of a secret value in a saved replacement.
const withheld = "(withheld)"

// WithoutSecrets is a StatefulSet as the state may hold it.
func WithoutSecrets(set *kube.Object, secret []string) map[string]any {
	return fields.MapLeaves("", set.Object, func(path string, leaf any) any {
		isSecret := func(field string) bool {
			return fields.Under(fields.WithoutPositions(path), fields.WithoutPositions(field))
		}
		if _, isText := leaf.(string); isText && (slices.ContainsFunc(secret, isSecret) || strings.Contains(path, corev1.LastAppliedConfigAnnotation)) {
			return withheld
		}
		return leaf
	}).(map[string]any)
}

// Replacement is the StatefulSet that an earlier run deleted and did not finish creating, with the body's secret values. It is nil if there is none.
func (o *ObjectChange) Replacement() *kube.Object {
	saved := &kube.Object{}
	if o.Entry == nil || o.Entry.Replacement == nil || saved.UnmarshalJSON(o.Entry.Replacement) != nil {
		return nil
	}
	if Exists(o.Live) && (o.Adopts || o.Live.GetUID() == saved.GetUID()) {
		return nil // the run was killed before the delete, or someone else has created it since
	}
	sent := fields.Leaves(o.Body.Content())
	saved.Object = fields.MapLeaves("", saved.Object, func(path string, leaf any) any {
		if leaf == withheld {
			return sent[path]
		}
		return leaf
	}).(map[string]any)
	return saved
}
