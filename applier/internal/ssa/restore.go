package ssa

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/normalize"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// creatable is an object as it was read, without what the server sets.
func creatable(saved *kube.Object) (map[string]any, error) {
	body := saved.DeepCopy().Object
	// Without these it is no dump, so normalize leaves its owners and annotations.
	for _, name := range []string{"uid", "resourceVersion", "managedFields"} {
		delete(object.Field[map[string]any](body, "metadata"), name)
	}
	_, err := normalize.Object(body)
	return body, err
}

// Restore creates a deleted object again as it was read, and gives each field back to its manager. It can be repeated.
func (o Object) Restore(ctx context.Context, saved *kube.Object) (restored *kube.Object, err error) {
	body, err := creatable(saved)
	if err != nil {
		return nil, err
	}
	// After an apply, the next one would remove the others' fields if the run were killed here.
	if _, err := o.Client.Create(ctx, o.Ref.Collection, body); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	err = o.editOwners(ctx, func(live *kube.Object, all *managers.Shares) bool {
		isCreation := func(s *managers.Share) bool { return s.Manager == kube.FieldManager && !s.IsOurs() }
		if restored = live; !slices.ContainsFunc(*all, isCreation) {
			return false
		}
		since := slices.DeleteFunc(*all, isCreation)
		*all = managers.Of(saved)
		for _, s := range slices.DeleteFunc(since, func(s *managers.Share) bool { return s.Subresource == "status" }) {
			merged := all.Named(s.Manager, s.Operation, s.APIVersion)
			merged.Fields = merged.Fields.Union(s.Fields)
		}
		return true
	})
	if err == nil && restored == nil {
		err = apierrors.NewNotFound(o.Ref.GroupVersion().WithResource(o.Ref.Plural).GroupResource(), o.Ref.Name)
	}
	return restored, err
}
