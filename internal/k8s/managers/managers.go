// Package managers reads who owns which of an object's fields, from its managedFields.
package managers

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// Share is the fields that one manager owns.
type Share struct {
	metav1.ManagedFieldsEntry
	Fields *fieldpath.Set
}

// Shares is who owns which of an object's fields.
type Shares []*Share

// Of decodes an object's managedFields.
func Of(live *kube.Object) Shares {
	var all Shares
	for _, entry := range live.GetManagedFields() {
		owned := fieldpath.NewSet()
		if entry.FieldsV1 != nil {
			_ = owned.FromJSON(entry.FieldsV1.GetRawReader()) // the server wrote it with the same library
		}
		all = append(all, &Share{entry, owned})
	}
	return all
}

// IsOurs reports whether the share is that of Alchemy's applies.
func (s *Share) IsOurs() bool {
	return s.Manager == kube.FieldManager && s.Operation == metav1.ManagedFieldsOperationApply
}

// Touches reports whether the manager owns the field or anything in it.
func (s *Share) Touches(path fieldpath.Path) bool {
	return s.Fields.Has(path) || s.Fields.RecursiveDifference(fieldpath.NewSet(path)).Size() < s.Fields.Size()
}

// Named finds a manager's share, adding an empty one if it has none.
func (all *Shares) Named(manager string, operation metav1.ManagedFieldsOperationType, apiVersion string) *Share {
	for _, s := range *all {
		if s.Manager == manager && s.Operation == operation && s.Subresource == "" {
			return s
		}
	}
	entry := metav1.ManagedFieldsEntry{Manager: manager, Operation: operation, APIVersion: apiVersion, FieldsType: "FieldsV1"}
	added := &Share{entry, fieldpath.NewSet()}
	*all = append(*all, added)
	return added
}

// Ours finds Alchemy's share, adding an empty one if it has none.
func (all *Shares) Ours(apiVersion string) *Share {
	return all.Named(kube.FieldManager, metav1.ManagedFieldsOperationApply, apiVersion)
}

// WeOwn reports whether Alchemy's last apply set the field.
func (all *Shares) WeOwn(path fieldpath.Path) bool {
	return slices.ContainsFunc(*all, func(s *Share) bool { return s.IsOurs() && s.Fields.Has(path) })
}

// Entries encodes the shares that own anything.
func (all *Shares) Entries() ([]metav1.ManagedFieldsEntry, error) {
	var entries []metav1.ManagedFieldsEntry
	for _, s := range *all {
		if s.Fields.Empty() {
			continue
		}
		raw, err := s.Fields.ToJSON()
		if err != nil {
			return nil, err
		}
		entry := s.ManagedFieldsEntry
		entry.FieldsV1 = metav1.NewFieldsV1(string(raw))
		entries = append(entries, entry)
	}
	return entries, nil
}

// Replicas is the path of a workload's replica count.
var Replicas = fieldpath.MakePathOrDie("spec", "replicas")

// OwnsReplicas reports whether Alchemy's last apply set the workload's replica count.
func OwnsReplicas(live *kube.Object) bool {
	all := Of(live)
	return all.WeOwn(Replicas)
}
