package resolve

import (
	"context"
	"sync"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// readCRDsAhead reads the metadata of the charts' CRDs that have a live digest while the charts render. Even for that
// the server decodes each whole schema, which takes it longer than all other reads together.
func (x reader) readCRDsAhead(ctx context.Context, resources []*model.Resource) (wait func() model.Live) {
	var reads []model.LiveRead
	for _, d := range list.Filter(resources, func(d *model.Resource) bool {
		return d.Spec.Chart != nil && x.trustsLiveDigests(d) && !x.request.KeepData
	}) {
		for _, entry := range d.Entries() {
			if id := model.IDOf(entry); id.Is(object.CRD) && entry.LiveDigest != "" && id.Cluster == d.Cluster.Label {
				reads = append(reads, model.LiveRead{Object: &model.DesiredObject{ID: id, Resource: d.ID, Ref: kube.CRDs.In("").Named(id.Name)}, Detail: kube.Metadata})
			}
		}
	}
	found := model.Live{}
	var reading sync.WaitGroup
	reading.Go(func() {
		for n, read := range x.readAll(ctx, reads) {
			found[reads[n].Object.ID] = read.Object // one that fails is read again with the rest
		}
	})
	return func() model.Live { reading.Wait(); return found }
}

// takeAnswered takes what was read ahead as live, and returns the other reads.
func (x reader) takeAnswered(reads []liveRead, ahead model.Live) (rest []liveRead) {
	for _, r := range reads {
		if id := r.Object.ID; r.Detail != kube.Metadata || ahead[id] == nil {
			rest = append(rest, r)
		} else if x.live[id] == nil {
			x.live[id] = ahead[id]
		}
	}
	return rest
}
