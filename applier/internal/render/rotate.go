package render

import (
	"context"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// runRotated makes the first pass of a rotation. It hides the release's Secrets, or a chart that looks them up would keep their values by itself.
func (r *renderer) runRotated(ctx context.Context) (*output, error) {
	own := list.Map(r.earlierObjects(), func(entry *state.Entry) object.Key { return entry.Key })
	r.base.hidden = list.Filter(own, func(key object.Key) bool { return key.Is(object.Secret) })
	out, err := r.run(ctx, r.base)
	// Helm's list has no hooks.
	missed := list.Filter(slices.Collect(maps.Keys(out.found)), func(key object.Key) bool { return key.Is(object.Secret) && r.declares(out, key) })
	if err != nil || len(missed) == 0 {
		return out, err
	}
	r.base.hidden = append(r.base.hidden, missed...)
	return r.run(ctx, r.base)
}

// sendIdleHooks has the Secrets and ConfigMaps that hold a new password sent, even if they are hooks of an install.
func (r *renderer) sendIdleHooks(out *output, holders []*field) {
	for _, f := range holders {
		if o := counterpart(r.first.objects, f.index, out.objects); o != nil && r.base.release.IsIdle(o) && o.ID.Is(object.Secret, object.ConfigMap) {
			o.Hook = new(*o.Hook)
			o.Hook.Events = append(slices.Clip(o.Hook.Events), r.base.release.EventOf(model.BeforeMain))
		}
	}
}
