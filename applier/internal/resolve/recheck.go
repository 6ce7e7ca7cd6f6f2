package resolve

import (
	"context"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// prepareRechecks picks the objects of an unchanged resource that are compared with the cluster, and makes their bodies fit for that.
func (x *expansion) prepareRechecks(ctx context.Context, d *draft) error {
	repairing := x.Request.AsApplied
	if d.Scope != model.Partial || (!repairing && !x.Request.Refresh) {
		return nil
	}
	var second twins
	if d.Spec.Chart != nil || d.Fingerprint == "" {
		var err error
		if second, err = x.builder(d).withOtherPlaceholders(ctx); err != nil {
			return err
		}
	}
	for _, o := range d.Objects {
		entry := x.Recorded.EntryBy(d.ID, o.ID)
		o.Recheck = entry != nil && entry.IsApplied() && o.Hook == nil && (repairing || !o.ID.Is(object.Job))
		live := x.live[o.ID]
		switch {
		case !o.Recheck:
		case model.Exists(live):
			volatile, _ := second.differing(o)
			o.Body = x.asLastSent(o.Body, entry.Digest, volatile, live)
		case !repairing && o.Index != model.FromChart:
			// It is made again, so what follows it cannot use the recorded values.
			x.Values.Set(late.UID(d.ID, o.Index), "")
			x.Values.Set(late.Address(d.ID, o.Index), "")
		}
	}
	return nil
}

// asLastSent gives the body the live values of the fields that cannot be built again: random ones, time stamps
// and placeholders. It stops lacking its secrets only if its digest proves that it is then the body that was sent.
func (x *expansion) asLastSent(body model.Body, sentDigest string, volatile map[string]bool, live *kube.Object) model.Body {
	content := withLiveValues(body.Content(), live, func(path string) bool { return volatile[path] })
	if x.Recorded.Digest(content) == sentDigest {
		return body.Proven(content)
	}
	// A second render within the same second shows no time stamp, but nobody else owns one.
	withTimes := withLiveValues(content, live, func(path string) bool { return managers.ChangedBy(live, path) == "" })
	switch {
	case x.Recorded.Digest(withTimes) == sentDigest:
		return body.Proven(withTimes)
	case len(volatile) == 0:
		return body.WithContent(withTimes)
	}
	return body.WithContent(content)
}

// withLiveValues returns a copy of body that has the live value at each chosen path where there is another.
func withLiveValues(body map[string]any, live *kube.Object, choose func(path string) bool) map[string]any {
	leaves := fields.Leaves(live.Object)
	return fields.MapLeaves("", body, func(path string, leaf any) any {
		if leaves[path] != nil && leaves[path] != leaf && choose(path) {
			return leaves[path]
		}
		return leaf
	}).(map[string]any)
}
