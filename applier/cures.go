package applier

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
)

// A cure moves the ownership of a field just before an apply, so that the apply
// itself removes what is in its way, or leaves what it should, in one change.

var handlers = []string{"exec", "httpGet", "tcpSocket", "grpc", "sleep"}

// alternatives lists, by the field that holds them, the fields of which only one may be set.
var alternatives = map[string][]string{
	"env":           {"value", "valueFrom"},
	"valueFrom":     {"configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"},
	"livenessProbe": handlers, "readinessProbe": handlers, "startupProbe": handlers, "postStart": handlers, "preStop": handlers,
	"spec": {"minAvailable", "maxUnavailable"},
}

// excluded names the live fields of holder that cannot stand beside the sent ones.
func excluded(holder string, sent, live map[string]any) []string {
	choices := alternatives[holder]
	switch holder {
	case "volumes": // every field but the name is a source
		choices = filter(slices.AppendSeq(slices.Collect(maps.Keys(live)), maps.Keys(sent)), func(name string) bool { return name != "name" })
	case "strategy", "updateStrategy":
		if sent["type"] != nil && sent["type"] != "RollingUpdate" && sent["rollingUpdate"] == nil && live["rollingUpdate"] != nil {
			return []string{"rollingUpdate"}
		}
	}
	if !slices.ContainsFunc(choices, func(name string) bool { return sent[name] != nil }) {
		return nil
	}
	return filter(choices, func(name string) bool { return sent[name] == nil && live[name] != nil })
}

// conflict is a live field that excludes a sent one, with the two maps that hold them.
type conflict struct {
	path       fieldpath.Path
	sent, live map[string]any
}

// mergedByName has the lists whose entries the server pairs by name.
var mergedByName = []string{"containers", "initContainers", "env", "volumes"}

func conflicts(holder string, path fieldpath.Path, sent, live map[string]any) (found []conflict) {
	child := func(elements ...fieldpath.PathElement) fieldpath.Path { return slices.Concat(path, elements) }
	for _, name := range excluded(holder, sent, live) {
		found = append(found, conflict{child(fieldpath.FieldNameElement(name)), sent, live})
	}
	for name := range sent {
		field := fieldpath.FieldNameElement(name)
		if a, b := object.Field[map[string]any](sent, name), object.Field[map[string]any](live, name); a != nil && b != nil {
			found = append(found, conflicts(name, child(field), a, b)...)
		}
		if !slices.Contains(mergedByName, name) {
			continue
		}
		for _, a := range object.Items(sent, name) {
			for _, b := range object.Items(live, name) {
				if id := object.Field[string](a, "name"); id == b["name"] {
					found = append(found, conflicts(name, child(field, fieldpath.KeyElementByFields("name", id)), a, b)...)
				}
			}
		}
	}
	return found
}

// stubborn lists the conflicts that an apply would not settle, since the live field is not Alchemy's alone.
func (i *item) stubborn(sent map[string]any, live *kube.Object) []conflict {
	if _, builtin := object.BuiltinScope(i.GroupKind()); !builtin || i.Is(object.CRD) {
		return nil
	}
	return filter(conflicts("", nil, sent, live.Object), func(c conflict) bool {
		owners := filter(sharesOf(live), func(s *share) bool { return s.touches(c.path) })
		return len(owners) != 1 || !owners[0].ours()
	})
}

var replicasField = fieldpath.MakePathOrDie("spec", "replicas")

// handsOverReplicas reports whether the apply would reset a count that an autoscaler is to keep.
func (i *item) handsOverReplicas(live *kube.Object) bool {
	return i.autoscaled && !i.sendsReplicas() &&
		slices.ContainsFunc(sharesOf(live), func(s *share) bool { return s.ours() && s.fields.Has(replicasField) })
}

func (i *item) sendsReplicas() bool {
	return object.Field[map[string]any](i.Body, "spec")["replicas"] != nil
}

// cure makes the ownership changes that the item's apply needs, if any.
func (i *item) cure(ctx context.Context) error {
	if i.live == nil || i.action == Create || i.action == Recreate || (len(i.stubborn(i.Body, i.live)) == 0 && !i.handsOverReplicas(i.live)) {
		return nil
	}
	apiVersion := i.kind().GroupVersion().String()
	return reassign(ctx, i, func(live *kube.Object, all *shares) bool {
		for _, c := range i.stubborn(i.Body, live) {
			field := fieldpath.NewSet(c.path)
			for _, s := range *all {
				s.fields = s.fields.RecursiveDifference(field).Difference(field)
			}
			all.ours(apiVersion).fields.Insert(c.path)
		}
		if i.handsOverReplicas(live) {
			all.of(kube.FieldManager+"-handover", metav1.ManagedFieldsOperationUpdate, apiVersion).fields.Insert(replicasField)
		}
		return true
	})
}

// trialBody is the item's body as it can be tried with no cure made: where one is needed, it has what is live.
func (i *item) trialBody() map[string]any {
	body := runtime.DeepCopyJSON(i.Body)
	for _, c := range i.stubborn(body, i.live) {
		clear(c.sent)
		maps.Copy(c.sent, c.live)
	}
	if spec := object.Field[map[string]any](body, "spec"); spec != nil && i.handsOverReplicas(i.live) {
		spec["replicas"] = object.Field[int64](i.live.Object, "spec", "replicas")
	}
	return body
}

// cureResult makes in a trial's result the changes that trialBody left out.
func (i *item) cureResult(result *kube.Object) {
	if len(i.stubborn(i.Body, i.live)) == 0 {
		return
	}
	for _, c := range conflicts("", nil, i.Body, result.Object) {
		delete(c.live, *c.path[len(c.path)-1].FieldName)
		maps.Copy(c.live, fields.Overlay(c.live, c.sent))
	}
}
