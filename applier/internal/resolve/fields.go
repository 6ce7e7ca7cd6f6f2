package resolve

import (
	"context"
	"slices"
	"time"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/outputs"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/schema"
)

// readFields reads the fields that the users take from the sources' live objects. Those of an object that this run
// may change stay unknown, and are read when that has happened.
func (r *Resolver) readFields(ctx context.Context, s *survey, sources, users []*model.Resource) error {
	used := map[string][]schema.Part{}
	for _, user := range users {
		for _, part := range outputs.Used(user.Spec) {
			used[part.Resource] = append(used[part.Resource], part)
		}
	}
	reader := outputs.Reader{Clusters: r.Clusters, Values: r.Values, Masker: &r.Out.Masker}
	return parallel.Each(list.Filter(sources, func(source *model.Resource) bool { return used[source.ID] != nil }), func(source *model.Resource) error {
		d := s.of(source)
		changes := func(o *model.DesiredObject) bool {
			entry := r.Recorded.Entry(o.ID)
			return d.Scope == model.Whole && (entry == nil || entry.Digest != o.Digest || o.Body.HasPlaceholders())
		}
		if d.Pending || slices.ContainsFunc(d.Objects, changes) || d.Spec.Existing != nil && d.FollowsChange {
			return nil
		}
		var pending map[string]any
		if len(d.Objects) > 0 && !r.Request.AsApplied {
			pending = d.Objects[0].Body.Content()
		}
		return reader.Read(ctx, source.Spec, used[source.ID], pending, time.Time{})
	})
}

// noteFields puts the fields that a resource takes into the plan's digest, but for secrets.
func (r *Resolver) noteFields(d *model.DesiredResource) {
	for _, part := range outputs.Used(d.Spec) {
		if d.Writes() && !r.Values.IsMasked(part) {
			d.Imported = append(d.Imported, part.Text, r.Values.Get(part))
		}
	}
}
