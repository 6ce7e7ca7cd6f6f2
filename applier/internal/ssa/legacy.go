package ssa

import (
	"context"
	"crypto/rand"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// isLegacy tells the managers that write whole objects, and whose place Alchemy takes.
func isLegacy(m metav1.ManagedFieldsEntry) bool {
	return m.Subresource == "" && slices.Contains([]string{"helm", "kubectl-client-side-apply", "kubectl-create", "before-first-apply", "velero-server"}, m.Manager)
}

// DropLegacyManagers ends Helm's and kubectl's share in the fields just applied, and in
// the server's defaults for them, so that a field dropped from the stack later really goes.
func (o Object) DropLegacyManagers(ctx context.Context, body model.FinalBody, applied *kube.Object, adopted bool) error {
	if !slices.ContainsFunc(applied.GetManagedFields(), isLegacy) {
		return nil
	}
	legacy := func(all managers.Shares) managers.Shares {
		return list.Filter(all, func(s *managers.Share) bool { return isLegacy(s.ManagedFieldsEntry) })
	}
	owners := managers.Of(applied)
	sent := owners.Ours(apiVersionOf(body.Content())).Fields
	if !adopted && !slices.ContainsFunc(legacy(owners), func(s *managers.Share) bool { return !s.Fields.Intersection(sent).Empty() }) {
		return nil
	}
	defaults := o.defaults(ctx, body.Content())
	return o.editOwners(ctx, func(live *kube.Object, all *managers.Shares) (changed bool) {
		for _, s := range legacy(*all) {
			rest := withoutSent(s.Fields, sent, live.Object, defaults)
			changed, s.Fields = changed || !rest.Equals(s.Fields), rest
		}
		return changed
	})
}

// withoutSent is a manager's fields without those that were sent, and without the server's defaults for them.
func withoutSent(owned, sent *fieldpath.Set, live, defaults map[string]any) *fieldpath.Set {
	rest := fieldpath.NewSet()
	for path := range owned.Difference(sent).All() {
		if !isDefault(live, defaults, path, owned) {
			rest.Insert(path.Copy())
		}
	}
	return rest
}

// defaults is what the server makes of the body alone. It is nil if that cannot be tried under another name.
func (o Object) defaults(ctx context.Context, body map[string]any) map[string]any {
	if (body["spec"] == nil && body["webhooks"] == nil) || o.key().Is(object.CRD, object.APIService) {
		return nil
	}
	fresh := &kube.Object{Object: kuberuntime.DeepCopyJSON(withoutNodePorts(body, model.NodePorts(o.key(), body)))}
	fresh.SetName("defaults-" + strings.ToLower(rand.Text()[:10]))
	created, err := o.Client.NoRetryOnForbidden().TryCreate(ctx, o.Ref.Collection, fresh.Object)
	if err != nil {
		return nil
	}
	return created.Object
}

// isDefault reports whether the body alone would give the field as it is. A field
// that only holds others of the same owner needs just to exist.
func isDefault(live, defaults map[string]any, path fieldpath.Path, owned *fieldpath.Set) bool {
	expected, _ := fields.Follow(defaults, path)
	actual, _ := fields.Follow(live, path)
	for _, element := range path {
		owned = owned.WithPrefix(element)
	}
	return expected != nil && (!owned.Empty() || reflect.DeepEqual(expected, actual))
}
