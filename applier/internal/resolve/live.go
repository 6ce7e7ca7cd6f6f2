package resolve

import (
	"context"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
)

// reader reads the live objects of a survey's resources.
type reader struct {
	request  model.Request
	recorded *model.Recorded
	values   *late.Values
	masker   *mask.Masker
	readAll  func(context.Context, []model.LiveRead) []*kube.Read
	live     model.Live
}

func (s *survey) reader() reader {
	r := s.resolver
	return reader{r.Request, r.Recorded, r.Values, &r.Out.Masker, r.ReadLive, s.live}
}

// read reads the objects that ahead does not have, and returns how each was read.
func (x reader) read(ctx context.Context, batch []*resolved, ahead func() model.Live) ([]liveRead, error) {
	reads := list.Map(readsOf(batch), x.narrowToMetadata)
	return reads, x.readLive(ctx, x.takeAnswered(reads, ahead()))
}

// liveRead is the read of one of a resource's objects.
type liveRead struct {
	model.LiveRead
	owner *model.DesiredResource
}

// readsOf has a whole read for each of the resources' objects whose kind is served.
func readsOf(batch []*resolved) (reads []liveRead) {
	for _, d := range batch {
		for _, o := range list.Filter(d.Objects, func(o *model.DesiredObject) bool { return o.Ref.Plural != "" }) {
			reads = append(reads, liveRead{model.LiveRead{Object: o, Detail: kube.Whole}, d.DesiredResource})
		}
	}
	return reads
}

// readLive reads objects, and takes from them the late values that an apply will leave as they are.
func (x reader) readLive(ctx context.Context, reads []liveRead) error {
	for n, read := range x.readAll(ctx, list.Map(reads, func(r liveRead) model.LiveRead { return r.LiveRead })) {
		o, d := reads[n].Object, reads[n].owner
		if read.Err != nil && ctx.Err() != nil {
			return read.Err
		}
		if x.request.UpdatesOnly {
			o.ReadErr = read.Err
		} else if read.Err != nil && d.Refused == nil {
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
			x.masker.AddSecret(read.Object.Object)
		}
		// Drift compares with what was last applied, so it keeps to the recorded values.
		if o.Index != model.FromChart && model.Exists(read.Object) && !o.Disposable && !x.request.Recreate && !x.request.AsApplied {
			x.takeLateValues(d, o, read.Object)
		}
	}
	return nil
}

func (x reader) takeLateValues(d *model.DesiredResource, o *model.DesiredObject, live *kube.Object) {
	x.values.Set(late.UID(d.ID, o.Index), string(live.GetUID()))
	part, address := late.Address(d.ID, o.Index), model.AddressOf(live)
	if recorded := x.values.Get(part); d.Scope == model.Partial && recorded != "" && address != "" && address != recorded {
		noteNewAddress(&d.Resource, o.ID.Key)
	}
	x.values.Set(part, address)
}
