package resolve

import (
	"context"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// liveRead is the read of one of a resource's objects.
type liveRead struct {
	model.LiveRead
	owner *draft
}

// readsOf has a whole read for each of the resources' objects whose kind is served.
func readsOf(drafts ...*draft) (reads []liveRead) {
	for _, d := range drafts {
		for _, o := range list.Filter(d.Objects, func(o *model.DesiredObject) bool { return o.Ref.Plural != "" }) {
			reads = append(reads, liveRead{model.LiveRead{Object: o, Detail: kube.Whole}, d})
		}
	}
	return reads
}

// readLive reads objects, and takes from them the late values that an apply will leave as they are.
func (x *expansion) readLive(ctx context.Context, reads []liveRead) error {
	for n, read := range x.ReadLive(ctx, list.Map(reads, func(r liveRead) model.LiveRead { return r.LiveRead })) {
		o, d := reads[n].Object, reads[n].owner
		if read.Err != nil && ctx.Err() != nil {
			return read.Err
		}
		if read.Err != nil && d.Refused == nil {
			d.Refused = o.Wrap(read.Err)
			d.Tentative = d.Tentative || d.FollowsChange // permissions that this run grants may be all that is missing
		}
		if read.Object == nil {
			delete(x.live, o.ID)
			continue
		}
		// Another resource with the same object may need the body that it has read.
		if read.Detail == kube.Whole || x.live[o.ID] == nil {
			x.live[o.ID] = read.Object
		}
		if o.ID.Is(object.Secret) {
			x.Out.Masker.AddSecret(read.Object.Object)
		}
		// Drift compares with what was last applied, so it keeps to the recorded values.
		if o.Index != model.FromChart && model.Exists(read.Object) && !o.Disposable && !x.Request.Recreate && !x.Request.AsApplied {
			x.takeLateValues(d, o, read.Object)
		}
	}
	return nil
}

func (x *expansion) takeLateValues(d *draft, o *model.DesiredObject, live *kube.Object) {
	x.Values.Set(late.UID(d.ID, o.Index), string(live.GetUID()))
	part, address := late.Address(d.ID, o.Index), model.AddressOf(live)
	if recorded := x.Values.Get(part); d.Scope == model.Partial && recorded != "" && address != "" && address != recorded {
		d.noteNewAddress(o.ID.Key)
	}
	x.Values.Set(part, address)
}
