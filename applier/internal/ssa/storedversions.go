package ssa

import (
	"context"
	"fmt"
	"slices"
	"strings"

	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

func versionsOf(crd map[string]any) []map[string]any { return object.Items(crd, "spec", "versions") }

func nameOf(version map[string]any) string { return object.Field[string](version, "name") }

func storageVersion(crd *kube.Object) string {
	versions := versionsOf(crd.Object)
	return nameOf(versions[slices.IndexFunc(versions, func(v map[string]any) bool { return v["storage"] == true })])
}

// droppedVersions lists the versions that the body lacks, and in which the live CRD's instances may still be stored.
func droppedVersions(body map[string]any, live *kube.Object) []map[string]any {
	kept, stored := list.Map(versionsOf(body), nameOf), object.Field[[]any](live.Object, "status", "storedVersions")
	return list.Filter(versionsOf(live.Object), func(v map[string]any) bool {
		return slices.Contains(stored, v["name"]) && !slices.Contains(kept, nameOf(v))
	})
}

// tryRewrite finds whether the CRD can take the body once its instances are rewritten. If not, it returns refused.
func (o Object) tryRewrite(ctx context.Context, body model.Body, live *kube.Object, refused model.DryRun) model.DryRun {
	dropped, storage := droppedVersions(body.Content(), live), storageVersion(live)
	if len(dropped) == 0 {
		return refused
	}
	// Only the CRD's author knows whether the instances survive such a jump.
	if slices.Contains(list.Map(dropped, nameOf), storage) {
		refused.Obstacle = fmt.Errorf("its instances are stored as %s, which it drops: first apply a CRD that still has %[1]s and stores the new version", storage)
		return refused
	}
	whole := kuberuntime.DeepCopyJSON(body.Content())
	spec := object.Field[map[string]any](whole, "spec")
	for _, version := range dropped {
		spec["versions"] = append(object.Field[[]any](spec, "versions"), version)
	}
	result, err := o.Client.TryApply(ctx, o.Ref, whole)
	if err != nil {
		return model.DryRun{Err: err, Immutable: ImmutableFields(err)}
	}
	spec = object.Field[map[string]any](result.Object, "spec")
	spec["versions"] = object.Field[[]any](spec, "versions")[:len(versionsOf(body.Content()))]
	instances, err := o.instances(ctx, live)
	if err != nil {
		refused.Obstacle = err
		return refused
	}
	return model.DryRun{
		Live: live, Differences: fields.Compare(live.Object, result.Object), Workaround: model.RewriteInstances,
		Note: fmt.Sprintf("its instances (%d) are rewritten as %s, so that the stored version %s can be dropped",
			len(instances), storage, strings.Join(list.Map(dropped, nameOf), ", ")),
	}
}

func (o Object) instances(ctx context.Context, crd *kube.Object) ([]kube.Ref, error) {
	defined := object.Defined(crd.Object)
	if len(defined.Versions) == 0 {
		return nil, fmt.Errorf("it serves no version, so its instances cannot be rewritten as %s", storageVersion(crd))
	}
	// Through any other version, each would be converted twice.
	version := defined.Versions[max(0, slices.Index(defined.Versions, storageVersion(crd)))]
	resource := kube.Resource{
		GroupVersionKind: defined.GroupKind().WithVersion(version), Namespaced: defined.Namespaced,
		Plural: object.Field[string](crd.Object, "spec", "names", "plural"),
	}
	found, err := o.Client.List(ctx, resource.In(""), "", kube.Metadata)
	if err != nil {
		return nil, fmt.Errorf("listing its instances, to rewrite them as %s: %w", storageVersion(crd), err)
	}
	return list.Map(found, func(one *kube.Object) kube.Ref { return resource.In(one.GetNamespace()).Named(one.GetName()) }), nil
}

// RewriteInstances has the server store every instance of the CRD anew, and only then says that no other version is stored.
func (o Object) RewriteInstances(ctx context.Context, body model.FinalBody) error {
	live, err := o.Client.Get(ctx, o.Ref, kube.Whole)
	if live == nil {
		return err
	}
	instances, err := o.instances(ctx, live)
	if err != nil {
		return err
	}
	storage, kept := storageVersion(live), list.Map(versionsOf(body.Content()), nameOf)
	err = parallel.Each(instances, func(ref kube.Ref) error {
		if err := (Object{Client: o.Client, Ref: ref}).rewrite(ctx, storage, kept); err != nil {
			return fmt.Errorf("rewriting %s as %s: %w", Object{Ref: ref}.key(), storage, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return o.Client.PatchStatus(ctx, o.Ref, map[string]any{
		"metadata": map[string]any{"resourceVersion": live.GetResourceVersion()}, // the storage version is still the same
		"status":   map[string]any{"storedVersions": []any{storage}},
	})
}

// rewrite writes an instance with no value changed. A manager that names a version which has gone would fail every later apply.
func (o Object) rewrite(ctx context.Context, storage string, kept []string) error {
	return o.editOwners(ctx, func(_ *kube.Object, all *managers.Shares) bool {
		for _, s := range *all {
			if !slices.Contains(kept, strings.TrimPrefix(s.APIVersion, o.Ref.Group+"/")) {
				s.APIVersion = kubeschema.GroupVersion{Group: o.Ref.Group, Version: storage}.String()
			}
		}
		return true
	})
}
