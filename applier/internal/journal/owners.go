package journal

import (
	"time"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// noteOwners adds to an intent what a later run needs to tell who else has the object.
func (a Applying) noteOwners(intent *state.Entry, o *model.ObjectChange) {
	if o.ID.Is(object.Namespace) {
		intent.Metadata = o.Metadata.Ever
	}
	if o.Action == model.Create || o.Action == model.Recreate {
		return
	}
	if o.Entry != nil {
		intent.SharedWith, intent.HeldSince = o.Entry.SharedWith, o.Entry.HeldSince
		intent.Copied = o.Entry.Copied && o.Action == model.None // a change takes it over
		intent.Restored = o.Entry.Restored && (o.Reclaimed != nil || !model.ManagedByAlchemy(o.Live))
	}
	intent.SharedWith = list.Union(intent.SharedWith, o.SharedWith)
	if !o.Adopts && intent.HeldSince.IsZero() && model.HelmReleaseOf(o.Live).Name != "" {
		intent.HeldSince = model.LastWrite(o.Live, kube.FieldManager) // this write is about to replace that time
	}
}

// settleOwners is noteOwners for any of the stack's entries, once the object is applied.
func settleOwners(entry *state.Entry, o *model.ObjectChange, applied *kube.Object) {
	entry.SharedWith = list.Union(entry.SharedWith, o.SharedWith)
	if o.ID.Is(object.Namespace) {
		entry.Metadata = o.Metadata.Applied
	}
	if o.Adopts && model.HelmReleaseOf(applied).Name != "" {
		// The server's times are whole seconds, and Helm's last revision may be of the same one.
		entry.HeldSince = model.LastWrite(applied, "").Add(time.Second)
	}
}
