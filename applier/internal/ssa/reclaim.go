package ssa

import (
	"context"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
)

// A restore that drops managedFields gives every field to the tool that made it. An apply would then remove none.

// TryReclaim returns the managers that the object would have if Alchemy alone owned what it last sent. It is nil if that is nothing.
func (o Object) TryReclaim(ctx context.Context, lastSent model.Body) (managers.Shares, error) {
	body := lastSent.Content()
	result, err := o.Client.TryApply(ctx, o.Ref, body)
	if err != nil {
		return nil, err
	}
	all := managers.Of(result)
	ours := all.Ours(apiVersionOf(body))
	if ours.Fields.Empty() {
		return nil, nil
	}
	defaults := o.defaults(ctx, body)
	for _, s := range all {
		if !s.IsOurs() && s.Subresource == "" {
			// A create also owns each map that holds a field, which would make it look like the owner of what is in them.
			sent := fieldpath.NewSet()
			for path := range s.Fields.All() {
				if ours.Touches(path) {
					sent.Insert(path.Copy())
				}
			}
			s.Fields = withoutSent(s.Fields, sent, result.Object, defaults)
		}
	}
	return all, nil
}

// Reclaim gives the object the managers that TryReclaim found. Those that have come since stay.
func (o Object) Reclaim(ctx context.Context, reclaimed managers.Shares) error {
	return o.editOwners(ctx, func(live *kube.Object, all *managers.Shares) bool {
		if model.ManagedByAlchemy(live) {
			return false
		}
		for _, s := range reclaimed {
			if s.Subresource == "" {
				all.Named(s.Manager, s.Operation, s.APIVersion).Fields = s.Fields
			}
		}
		return true
	})
}

// removeReclaimed takes from a dry run's result the fields that the apply will remove once they are Alchemy's again.
func (o Object) removeReclaimed(result *kube.Object) {
	if o.Reclaimed == nil {
		return
	}
	after := managers.Of(result)
	sent := after.Ours(result.GetAPIVersion())
	last := o.Reclaimed[slices.IndexFunc(o.Reclaimed, (*managers.Share).IsOurs)]
	for path := range last.Fields.Difference(sent.Fields).All() {
		if !sent.Touches(path) {
			fields.Remove(result.Object, path)
		}
	}
}
