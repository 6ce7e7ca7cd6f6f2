package history

import (
	"context"
	"maps"
	"slices"

	kuberuntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Compare says how a stored plan's objects differ from an earlier one's, which may be nil.
// It asks no cluster and no secret source, so late values stay as written, and charts are rendered as by `alchemy build`.
func Compare(ctx context.Context, earlier, later *Restored, masker *mask.Masker) (*model.ChangeSet, error) {
	before := map[string]*schema.Resource{}
	if earlier == nil {
		earlier = &Restored{Plan: &schema.Plan{}}
	}
	for n, spec := range earlier.Plan.Resources {
		before[spec.ID] = &earlier.Plan.Resources[n]
	}
	changes := &model.ChangeSet{Notes: changedCiphertexts(earlier.Plan, later.Plan)}
	for n := range later.Plan.Resources {
		spec := &later.Plan.Resources[n]
		old := before[spec.ID]
		delete(before, spec.ID)
		r := &model.ResourceChange{Resource: model.Resource{ID: spec.ID, Spec: spec, Scope: model.Unchanged}}
		changes.Resources = append(changes.Resources, r)
		if later.Stored.Unknown[spec.ID] || earlier.Stored.Unknown[spec.ID] {
			r.Note("its form is not known in one of the two revisions")
			continue
		}
		if old != nil && old.Fingerprint == spec.Fingerprint {
			continue
		}
		if err := compareResource(ctx, r, old, masker); err != nil {
			return nil, r.Wrap(err)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(before)) {
		objects, err := objectsOf(ctx, before[id], masker)
		if err != nil {
			return nil, err
		}
		d := &model.RemovedResource{ID: id, Record: &state.Resource{Kind: before[id].Kind}}
		d.Removals = list.Map(objects, removalOf)
		changes.RemovedResources = append(changes.RemovedResources, d)
	}
	return changes, nil
}

// changedCiphertexts names the encrypted files that differ, since no object here shows a secret's value.
func changedCiphertexts(earlier, later *schema.Plan) (notes []string) {
	before, after := ciphertexts(earlier), ciphertexts(later)
	for _, path := range slices.Sorted(maps.Keys(after)) {
		if before[path] != "" && after[path] != "" && before[path] != after[path] {
			notes = append(notes, "the encrypted file "+path+" changed")
		}
	}
	return notes
}

func ciphertexts(plan *schema.Plan) map[string]string {
	files := slices.Clone(plan.Secrets)
	for _, r := range plan.Resources {
		files = append(files, r.Encrypted...)
	}
	byPath := map[string]string{}
	for _, file := range files {
		byPath[file.Path] = file.Ciphertext
	}
	return byPath
}

func compareResource(ctx context.Context, r *model.ResourceChange, old *schema.Resource, masker *mask.Masker) error {
	r.Scope = model.Whole
	objects, err := objectsOf(ctx, r.Spec, masker)
	if err != nil {
		return err
	}
	var earlier []*model.DesiredObject
	if old != nil {
		r.Record = &state.Resource{Identity: old.Identity, Fingerprint: old.Fingerprint}
		if earlier, err = objectsOf(ctx, old, masker); err != nil {
			return err
		}
	}
	byID := list.GroupBy(earlier, func(o *model.DesiredObject) model.ObjectID { return o.ID })
	for _, o := range objects {
		change := &model.ObjectChange{DesiredObject: o, Action: model.Create}
		if twins := byID[o.ID]; len(twins) > 0 {
			change.Live, byID[o.ID] = &kube.Object{Object: twins[0].Body.Content()}, twins[1:]
			change.Action, change.Differences = model.Update, fields.Compare(change.Live.Object, o.Body.Content())
		}
		if change.Action == model.Create || len(change.Differences) > 0 {
			r.Objects = append(r.Objects, change)
		}
	}
	r.Removals = list.Map(list.Filter(earlier, func(o *model.DesiredObject) bool { return slices.Contains(byID[o.ID], o) }), removalOf)
	return nil
}

func removalOf(o *model.DesiredObject) *model.Removal {
	return &model.Removal{ID: o.ID, Entry: state.Entry{Version: o.Version}, Found: model.Found{Live: &kube.Object{Object: o.Body.Content()}}}
}

func objectsOf(ctx context.Context, spec *schema.Resource, masker *mask.Masker) ([]*model.DesiredObject, error) {
	bodies := list.Map(spec.Objects, func(o schema.Object) map[string]any { return kuberuntime.DeepCopyJSON(o.Body) })
	if spec.Chart != nil {
		rendered, err := chart.RenderOffline(ctx, *spec.Chart, chart.Environment{Namespace: spec.Namespace, IsUpgrade: true})
		if err != nil {
			return nil, err
		}
		bodies = append(bodies, list.Map(rendered.Objects, func(o chart.Object) map[string]any { return o.Body })...)
	}
	return list.Map(bodies, func(body map[string]any) *model.DesiredObject {
		if namespaced, known := object.BuiltinScope(object.KeyOf(body).GroupKind()); known {
			object.Place(body, namespaced, spec.Namespace)
		}
		if object.KeyOf(body).Is(object.Secret) {
			masker.AddSecret(body)
		}
		version := (&kube.Object{Object: body}).GroupVersionKind().Version
		return &model.DesiredObject{ID: model.ObjectID{Key: object.KeyOf(body)}, Resource: spec.ID, Version: version, Body: model.NewBody(body, nil)}
	}), nil
}
