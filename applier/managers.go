package applier

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/kube"
)

// share is the fields that one manager owns.
type share struct {
	metav1.ManagedFieldsEntry
	fields *fieldpath.Set
}

// shares is who owns which of an object's fields.
type shares []*share

func sharesOf(live *kube.Object) shares {
	var all shares
	for _, entry := range live.GetManagedFields() {
		fields := fieldpath.NewSet()
		if entry.FieldsV1 != nil {
			_ = fields.FromJSON(entry.FieldsV1.GetRawReader()) // the server wrote it with the same library
		}
		all = append(all, &share{entry, fields})
	}
	return all
}

func (s *share) ours() bool {
	return s.Manager == kube.FieldManager && s.Operation == metav1.ManagedFieldsOperationApply
}

// of finds a manager's share, adding an empty one if it has none.
func (all *shares) of(manager string, operation metav1.ManagedFieldsOperationType, apiVersion string) *share {
	n := slices.IndexFunc(*all, func(s *share) bool { return s.Manager == manager && s.Operation == operation && s.Subresource == "" })
	if n < 0 {
		entry := metav1.ManagedFieldsEntry{Manager: manager, Operation: operation, APIVersion: apiVersion, FieldsType: "FieldsV1"}
		n, *all = len(*all), append(*all, &share{entry, fieldpath.NewSet()})
	}
	return (*all)[n]
}

func (all *shares) ours(apiVersion string) *share {
	return all.of(kube.FieldManager, metav1.ManagedFieldsOperationApply, apiVersion)
}

// touches reports whether the manager owns the field or anything in it.
func (s *share) touches(path fieldpath.Path) bool {
	return s.fields.Has(path) || s.fields.RecursiveDifference(fieldpath.NewSet(path)).Size() < s.fields.Size()
}

// contended outlasts a controller that writes an object's status many times in a row, as during a rollout.
var contended = wait.Backoff{Steps: 15, Duration: 10 * time.Millisecond, Factor: 1.4, Jitter: 1}

// reassign changes who owns the object's fields, and no value. edit reports whether there is anything to change.
func reassign(ctx context.Context, i *item, edit func(live *kube.Object, all *shares) bool) error {
	client := i.step.site.Client
	return retry.RetryOnConflict(contended, func() error {
		live, err := client.Get(ctx, i.ref, kube.Whole)
		if live == nil {
			return err
		}
		all := sharesOf(live)
		if !edit(live, &all) {
			return nil
		}
		var entries []metav1.ManagedFieldsEntry
		for _, s := range all {
			raw, err := s.fields.ToJSON()
			if err != nil {
				return err
			}
			if s.FieldsV1 = metav1.NewFieldsV1(string(raw)); !s.fields.Empty() {
				entries = append(entries, s.ManagedFieldsEntry)
			}
		}
		return client.SetManagers(ctx, i.ref, live.GetResourceVersion(), entries)
	})
}

// follow finds the value at one of the server's paths, and that path as a diff spells it.
func follow(body map[string]any, path fieldpath.Path) (found any, spelt string) {
	found = body
	for _, element := range path {
		if element.FieldName != nil {
			holder, _ := found.(map[string]any)
			found, spelt = holder[*element.FieldName], fields.Child(spelt, *element.FieldName)
			continue
		}
		list, _ := found.([]any)
		n := slices.IndexFunc(list, func(entry any) bool { return selects(element, entry) })
		if n < 0 {
			return nil, ""
		}
		paths, _ := fields.Entries(spelt, list)
		found, spelt = list[n], paths[n]
	}
	return found, spelt
}

func selects(element fieldpath.PathElement, entry any) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(entry))
	}
	fields, _ := entry.(map[string]any)
	return element.Key != nil && !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		return !value.Equals(key.Value, value.NewValueInterface(fields[key.Name]))
	})
}

// changedBy names the manager, other than Alchemy's apply, that owns a field of the live object.
func changedBy(live *kube.Object, path string) string {
	for _, s := range sharesOf(live) {
		for owned := range s.fields.Leaves().All() {
			if _, spelt := follow(live.Object, owned); !s.ours() && spelt != "" && (fields.Under(path, spelt) || fields.Under(spelt, path)) {
				return s.Manager
			}
		}
	}
	return ""
}
