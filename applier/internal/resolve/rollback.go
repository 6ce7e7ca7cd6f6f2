package resolve

import (
	"context"
	"slices"

	kuberuntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// leaveObjects sets aside the objects that the run must not write, though their resource is applied.
func (x *expansion) leaveObjects(d *draft) {
	d.Left = nil
	d.Objects = list.Filter(d.Objects, func(o *model.DesiredObject) bool {
		note := x.reasonToLeave(d, o)
		if note == "" {
			return true
		}
		d.Left = append(d.Left, model.LeftObject{DesiredObject: o, Note: note, Mark: x.Values.SpecFingerprint(d.Spec)})
		if entry := x.Recorded.Entry(o.ID); entry != nil && o.Index != model.FromChart {
			x.Values.Set(late.UID(d.ID, o.Index), entry.UID)
		}
		return false
	})
}

func (x *expansion) reasonToLeave(d *draft, o *model.DesiredObject) string {
	rollback, entry := x.Request.KeepData, x.Recorded.Entry(o.ID)
	switch {
	case rollback && o.ID.Is(object.CRD) && model.Exists(x.live[o.ID]):
		return "a rollback leaves a CRD as it is"
	case !o.ID.Is(object.Job) && (o.Hook == nil || !o.ID.RunsOnce()):
	case x.Request.SkipJobs && (o.Hook == nil || d.Release.Event != model.OnRollback):
		return "a rollback runs no Job again; --rerun-jobs does"
	case !rollback && entry != nil && entry.Skipped != "" && (entry.Digest == o.Digest || entry.Skipped == x.Values.SpecFingerprint(d.Spec)):
		return "a rollback skipped it, so it counts as done until its spec changes"
	}
	return ""
}

// keepRetain has an earlier spec take retain off nothing.
func (x *expansion) keepRetain(d *draft) {
	for _, o := range d.Objects {
		o.Keep = o.Keep || d.KeepsProtection && slices.ContainsFunc(x.Recorded.EntriesFor(o.ID), func(h model.ResourceEntry) bool { return h.Keep })
	}
}

// fitForRollback changes the bodies where going back would lose data, or needs a secret that cannot be had.
func (x *expansion) fitForRollback(ctx context.Context, d *draft) error {
	if !x.Request.KeepData {
		return nil
	}
	for _, o := range d.Objects {
		if live := x.live[o.ID]; model.Exists(live) {
			x.keepLiveSizes(d, o, live)
		}
	}
	if !x.keepsLiveSecrets(d) {
		return nil
	}
	return x.keepLiveSecrets(ctx, d)
}

func (x *expansion) setContent(o *model.DesiredObject, body model.Body) {
	o.Body, o.Digest = body, x.Recorded.Digest(body.Content())
}

// keepLiveSizes keeps the size of a PVC and of a StatefulSet's claim templates, since a volume cannot shrink.
func (x *expansion) keepLiveSizes(d *draft, o *model.DesiredObject, live *kube.Object) {
	if !o.ID.Is(object.PVC, object.StatefulSet) {
		return
	}
	content := kuberuntime.DeepCopyJSON(o.Body.Content())
	pvcs, livePVCs := []map[string]any{content}, []map[string]any{live.Object}
	if o.ID.Is(object.StatefulSet) {
		pvcs, livePVCs = object.Items(content, "spec", "volumeClaimTemplates"), object.Items(live.Object, "spec", "volumeClaimTemplates")
	}
	name := func(pvc map[string]any) string { return object.Field[string](pvc, "metadata", "name") }
	requests := func(pvc map[string]any) map[string]any {
		return object.Field[map[string]any](pvc, "spec", "resources", "requests")
	}
	for _, pvc := range pvcs {
		for _, livePVC := range list.Filter(livePVCs, func(other map[string]any) bool { return name(other) == name(pvc) }) {
			if size := requests(livePVC)["storage"]; size != nil && requests(pvc) != nil && requests(pvc)["storage"] != size {
				requests(pvc)["storage"] = size
				d.Note("%s keeps its live size of %v", o.ID.Key, size)
			}
		}
	}
	x.setContent(o, o.Body.WithContent(content))
}
