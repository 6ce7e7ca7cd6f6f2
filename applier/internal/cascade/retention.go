package cascade

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// condemnedBy returns a test for the PVCs that a StatefulSet's retention policy deletes with this change, or nil if it deletes none.
func condemnedBy(c Change) func(pvc *kube.Object) bool {
	set, when, staying := c.Live.Object, "whenDeleted", ordinals{}
	if c.Next != nil {
		set, when, staying = c.Next, "whenScaled", ordinalsOf(c.Next)
	}
	deletes := c.ID.Is(object.StatefulSet) && object.Field[string](set, "spec", "persistentVolumeClaimRetentionPolicy", when) == "Delete"
	if !deletes || (c.Next != nil && staying.covers(ordinalsOf(c.Live.Object))) {
		return nil
	}
	return func(pvc *kube.Object) bool {
		origin, declared := model.OriginOf(pvc, c.Live)
		return declared && !staying.has(origin.Ordinal)
	}
}

// ordinals are the numbers of a StatefulSet's pods. One that falls outside them, at either end, is scaled down.
type ordinals struct{ start, count int64 }

func ordinalsOf(set map[string]any) ordinals {
	return ordinals{object.Field[int64](set, "spec", "ordinals", "start"), object.Field[int64](set, "spec", "replicas")}
}

func (o ordinals) has(n int64) bool { return o.start <= n && n < o.start+o.count }

func (o ordinals) covers(other ordinals) bool {
	return other.count == 0 || o.has(other.start) && o.has(other.start+other.count-1)
}

// HoldsData reports whether the object is a bound PersistentVolume, or a PVC other than a pod's ephemeral volume.
func HoldsData(o *kube.Object) bool {
	isItsPod := func(ref metav1.OwnerReference) bool {
		return ref.APIVersion == "v1" && ref.Kind == object.Pod.Kind && strings.HasPrefix(o.GetName(), ref.Name+"-")
	}
	return IsBound(o) || (object.KeyOf(o.Object).Is(object.PVC) && !slices.ContainsFunc(o.GetOwnerReferences(), isItsPod))
}
