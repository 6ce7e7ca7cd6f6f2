package resolve

import (
	"context"
	"slices"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// readWhole has the kinds whose live bodies matter even if they stay as they are: for their secrets, addresses, results or replicas.
var readWhole = slices.Concat(object.Workloads, []kubeschema.GroupKind{object.Secret, object.Service, object.Pod})

func (x reader) trustsLiveDigests(d *model.Resource) bool {
	return d.Scope == model.Whole && !x.request.Force && !x.request.Refresh
}

// recordedLiveDigest is the object's recorded live digest, if the run would only send again what was sent last.
// A Namespace is still to be merged with other resources', and a hook is recreated.
func (x reader) recordedLiveDigest(d *model.Resource, o *model.DesiredObject) string {
	entry := x.recorded.Entry(o.ID)
	same := entry != nil && entry.IsApplied() && !entry.Sending && entry.Digest == o.Digest && !o.Body.HasPlaceholders()
	if !same || !x.trustsLiveDigests(d) || o.Hook != nil || o.ID.Is(object.Namespace) {
		return ""
	}
	return entry.LiveDigest
}

// narrowToMetadata asks for only the metadata of an object that is likely to be untouched.
func (x reader) narrowToMetadata(r liveRead) liveRead {
	if x.recordedLiveDigest(&r.owner.Resource, r.Object) != "" && !r.Object.ID.Is(readWhole...) && !x.request.KeepData && len(r.owner.IgnoreRules()) == 0 {
		r.Detail = kube.Metadata
	}
	return r
}

// markUntouched marks the objects that an apply is sure to leave as they are, now that their bodies are final.
// Of the others, it reads those whole of which it has only the metadata.
func (x reader) markUntouched(ctx context.Context, batch []*resolved, first []liveRead) error {
	touched := map[model.ObjectID]bool{}
	for _, d := range batch {
		for _, o := range d.Objects {
			liveDigest, live := x.recordedLiveDigest(&d.Resource, o), x.live[o.ID]
			o.Untouched = liveDigest != "" && model.Exists(live) && liveDigest == x.recorded.LiveDigest(o.ID.Key, o.Digest, live)
			touched[o.ID] = touched[o.ID] || !o.Untouched
		}
	}
	again := list.Filter(first, func(r liveRead) bool {
		return r.Detail == kube.Metadata && touched[r.Object.ID] && x.live[r.Object.ID] != nil
	})
	for n := range again {
		again[n].Detail = kube.Whole
	}
	return x.readLive(ctx, again)
}
