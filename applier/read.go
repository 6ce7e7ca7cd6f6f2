package applier

import (
	"context"

	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/schema"
)

// readLive reads the steps' objects, and takes from them the late values that an apply will leave as they are.
func (r *run) readLive(ctx context.Context, steps []*step) error {
	var items []*item
	var batch reads
	for _, s := range steps {
		for _, i := range s.items {
			if i.claim = r.claimed[i.place]; i.served() {
				items = append(items, i)
				batch.add(s.site, &kube.Read{Ref: i.ref, Detail: kube.Whole, Expected: i.claim != nil})
			}
		}
	}
	for n, read := range batch.run(ctx) {
		i := items[n]
		if i.live = read.Object; read.Err != nil && i.step.refused == nil {
			if i.step.refused = i.fault(read.Err); ctx.Err() != nil {
				return read.Err
			}
			// Rights that this run grants may be all that is missing.
			i.step.tentative = i.step.tentative || r.followsChange(i.step)
		}
		if i.live != nil && i.Is(object.Secret) {
			r.masker.AddSecret(i.live.Object)
		}
		if i.index >= 0 && i.live != nil && !terminating(i.live) && !i.Disposable && !r.Recreate {
			i.step.late.set(schema.PartUID, i.index, string(i.live.GetUID()))
			i.step.late.set(schema.PartAddress, i.index, addressOf(i.live))
		}
	}
	return nil
}

// reads is a batch of reads on any clusters.
type reads struct {
	all    []*kube.Read
	bySite map[*site][]*kube.Read
	sites  []*site
}

func (b *reads) add(at *site, read *kube.Read) {
	if b.bySite == nil {
		b.bySite = map[*site][]*kube.Read{}
	}
	if b.bySite[at] == nil {
		b.sites = append(b.sites, at)
	}
	b.all, b.bySite[at] = append(b.all, read), append(b.bySite[at], read)
}

// run returns the reads, answered, in the order in which they were added.
func (b *reads) run(ctx context.Context) []*kube.Read {
	all(b.sites, func(at *site) { at.Client.ReadAll(ctx, b.bySite[at]) })
	return b.all
}
