package owners

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// overwrites reports whether a write changes an object to something other than what the other stack sent.
func overwrites(o *model.ObjectChange, other model.OtherEntry) bool {
	if o.Hook != nil && other.Hook || other.Sent(o.Body.Content()) { // a hook is sent again whenever it matters
		return false
	}
	return slices.ContainsFunc(o.Differences, func(d fields.Difference) bool {
		if o.ID.Is(object.Namespace) {
			return d.Before != nil && d.After != nil && other.MaySend(d.Path) && isContent(o, d)
		}
		return isContent(o, d)
	})
}

// eitherMayChange is true for what a cluster has only one of, such as the CRD that two releases of a chart share.
func eitherMayChange(o *model.ObjectChange) bool {
	return o.ID.Is(object.CRD) || o.ID.Namespace == "" && !o.Adopts && o.Entry != nil
}

// checksums restart a workload's pods when its Secret or its ConfigMap changes. Each state keys them differently.
var checksums = list.Map([]string{"checksum/env", "checksum/files"}, func(name string) string {
	return fields.Child("spec.template.metadata.annotations", name)
})

// isContent is false for a difference that two stacks with the same files would have too.
// One in a value that is not known yet is checked when the resource is planned again.
func isContent(o *model.ObjectChange, d fields.Difference) bool {
	switch {
	case d.Before != nil && d.After != nil && slices.Contains(checksums, d.Path):
		return false
	case o.Origins.Volatile.Has(d.Path) && !o.ID.Is(object.Secret):
		return false
	case o.Body.HasPlaceholders():
		isSecret := slices.ContainsFunc(o.Body.SecretFields(), func(path string) bool { return fields.Under(d.Path, path) })
		return !isSecret && !o.Origins.Unknown.Has(d.Path) && !strings.Contains(fmt.Sprint(d.After), model.Placeholder)
	}
	return true
}

// Collide reports whether two stages that both write an object would each overwrite the other's copy.
func Collide(a, b *model.ObjectChange) bool {
	if a.Hook != nil && b.Hook != nil || eitherMayChange(a) && eitherMayChange(b) {
		return false
	}
	return slices.ContainsFunc(fields.Compare(a.Body.Content(), b.Body.Content()), func(d fields.Difference) bool {
		merges := a.ID.Is(object.Namespace) && (d.Before == nil || d.After == nil)
		return !merges && isContent(b, d) && isContent(a, fields.Difference{Path: d.Path, Before: d.After, After: d.Before})
	})
}
