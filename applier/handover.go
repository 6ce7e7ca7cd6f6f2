package applier

import (
	"context"
	"crypto/rand"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
)

// isPredecessor tells the managers that write whole objects, and whose place Alchemy takes.
func isPredecessor(m metav1.ManagedFieldsEntry) bool {
	return m.Subresource == "" && slices.Contains([]string{"helm", "kubectl-client-side-apply", "kubectl-create", "before-first-apply"}, m.Manager)
}

// takeShares ends Helm's and kubectl's share in the fields just applied, and in
// the server's defaults for them, so that a field dropped from the stack later really goes.
func (i *item) takeShares(ctx context.Context, applied *kube.Object) error {
	if !slices.ContainsFunc(applied.GetManagedFields(), isPredecessor) {
		return nil
	}
	apiVersion := i.kind().GroupVersion().String()
	all := sharesOf(applied)
	sent := all.ours(apiVersion).fields
	if i.action != Adopt && !slices.ContainsFunc(all, func(s *share) bool {
		return isPredecessor(s.ManagedFieldsEntry) && !s.fields.Intersection(sent).Empty()
	}) {
		return nil
	}
	defaults := i.defaults(ctx)
	return reassign(ctx, i, func(live *kube.Object, all *shares) (changed bool) {
		for _, s := range filter(*all, func(s *share) bool { return isPredecessor(s.ManagedFieldsEntry) }) {
			rest := fieldpath.NewSet()
			for path := range s.fields.Difference(sent).All() {
				if !isDefault(live.Object, defaults, path, s.fields) {
					rest.Insert(path.Copy())
				}
			}
			changed, s.fields = changed || !rest.Equals(s.fields), rest
		}
		return changed
	})
}

// defaults is what the server makes of the item's body alone. It is nil if that cannot be tried under another name.
func (i *item) defaults(ctx context.Context) map[string]any {
	if (i.Body["spec"] == nil && i.Body["webhooks"] == nil) || i.Is(object.CRD, object.APIService) {
		return nil
	}
	fresh := &kube.Object{Object: runtime.DeepCopyJSON(withoutNodePorts(i.Body, nodePorts(i.Key, i.Body)))}
	fresh.SetName("defaults-" + strings.ToLower(rand.Text()[:10]))
	created, err := i.step.site.Client.Probing().TryCreate(ctx, i.ref.Collection, fresh.Object)
	if err != nil {
		return nil
	}
	return created.Object
}

// isDefault reports whether the body alone would give the field as it is. A field
// that only holds others of the same owner needs just to exist.
func isDefault(live, defaults map[string]any, path fieldpath.Path, owned *fieldpath.Set) bool {
	expected, _ := follow(defaults, path)
	actual, _ := follow(live, path)
	for _, element := range path {
		owned = owned.WithPrefix(element)
	}
	return expected != nil && (!owned.Empty() || reflect.DeepEqual(expected, actual))
}
