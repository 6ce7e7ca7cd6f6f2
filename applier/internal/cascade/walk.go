package cascade

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// walk follows one change down a graph, as the garbage collector will.
type walk struct {
	*graph
	run     *Run
	change  Change
	effects *Effects
	// fates says whether each object goes in this run.
	fates   map[types.UID]bool
	visited map[types.UID]bool
}

// start descends from the object, from what it holds, and from the PVCs that its retention policy deletes.
func (w *walk) start(byPolicy []*kube.Object) {
	var roots []*kube.Object
	if w.change.Next == nil {
		roots = append([]*kube.Object{w.change.Live}, w.effects.Contents...)
	}
	for _, o := range roots {
		w.fates[o.GetUID()], w.visited[o.GetUID()] = true, true
	}
	for _, pvc := range byPolicy {
		w.fates[pvc.GetUID()] = !w.stays(pvc)
	}
	for _, pvc := range byPolicy {
		w.take(pvc, true)
	}
	for _, o := range roots {
		w.descend(o)
	}
}

func (w *walk) descend(owner *kube.Object) {
	for _, o := range w.dependents[owner.GetUID()] {
		if w.losesAllOwners(o) {
			w.take(o, false)
		}
	}
}

func (w *walk) take(o *kube.Object, byPolicy bool) {
	if w.visited[o.GetUID()] {
		return
	}
	w.visited[o.GetUID()] = true
	if !w.stays(o) {
		w.effects.Dependents = append(w.effects.Dependents, o)
		w.descend(o)
		return
	}
	going := list.Filter(o.GetOwnerReferences(), w.ownerGoes)
	w.effects.Survivors = append(w.effects.Survivors, Survivor{
		Object: o, Ref: w.refOf(o), ByPolicy: byPolicy, Owners: list.Map(going, func(ref metav1.OwnerReference) types.UID { return ref.UID }),
	})
}

func (w *walk) stays(o *kube.Object) bool {
	id := idOn(w.cluster, o)
	return !w.run.DeletesHolderOf(id) && w.run.Stays(id, o)
}

// goes reports whether the object is gone after the run.
func (w *walk) goes(o *kube.Object) bool {
	if fate, known := w.fates[o.GetUID()]; known {
		return fate
	}
	w.fates[o.GetUID()] = false // objects that own each other keep each other
	fate := w.run.Deletes(o) || w.run.DeletesHolderOf(idOn(w.cluster, o)) || (w.losesAllOwners(o) && !w.stays(o))
	w.fates[o.GetUID()] = fate
	return fate
}

func (w *walk) losesAllOwners(o *kube.Object) bool {
	refs := o.GetOwnerReferences()
	return len(refs) > 0 && !slices.ContainsFunc(refs, func(ref metav1.OwnerReference) bool { return !w.ownerGoes(ref) })
}

func (w *walk) ownerGoes(ref metav1.OwnerReference) bool {
	if owner := w.objects[ref.UID]; owner != nil {
		return w.goes(owner)
	}
	return w.gone[ref.UID] || w.fates[ref.UID] || w.run.deleted[ref.UID]
}

// addBindings finds the stack's PersistentVolumes that are reclaimed when their PVC goes, and the PVC of one that is deleted.
func (r *Reader) addBindings(ctx context.Context, w *walk) error {
	c, e := w.change, w.effects
	going := slices.Concat(e.Contents, e.Dependents)
	pvcs := map[types.UID]*kube.Object{}
	for _, o := range going {
		if c.IDOf(o).Is(object.PVC) {
			pvcs[o.GetUID()] = o
		}
	}
	if c.ID.Is(object.PVC) {
		pvcs[c.Live.GetUID()] = c.Live
	}
	for _, volume := range list.Filter(append(going, c.Live), IsBound) {
		if pvc := w.objects[claimOf(volume)]; pvc != nil && w.stays(pvc) {
			e.Bindings = append(e.Bindings, Binding{Deleted: volume, Staying: pvc})
		}
	}
	if len(pvcs) == 0 {
		return nil
	}
	volumes, err := r.volumes.since(scope{cluster: c.Cluster}, c.Since, func([]*kube.Object) ([]*kube.Object, error) {
		own := list.Filter(slices.Concat(w.run.Own, w.run.Theirs), func(o Own) bool { return o.ID.Is(object.Volume) && o.ID.Cluster == c.ID.Cluster })
		found, _, err := w.read(ctx, list.Map(own, func(o Own) *kube.Read {
			return &kube.Read{Ref: kube.Volumes.In("").Named(o.ID.Name), Detail: kube.Whole, Expected: true}
		}))
		return found, err
	})
	for _, volume := range list.Filter(volumes, model.Exists) {
		reclaimed := object.Field[string](volume.Object, "spec", "persistentVolumeReclaimPolicy") == "Delete"
		if pvc := pvcs[claimOf(volume)]; pvc != nil && reclaimed && w.stays(volume) {
			e.Bindings = append(e.Bindings, Binding{Deleted: pvc, Staying: volume})
		}
	}
	return err
}

func claimOf(volume *kube.Object) types.UID {
	return types.UID(object.Field[string](volume.Object, "spec", "claimRef", "uid"))
}
