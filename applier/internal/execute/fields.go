package execute

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/outputs"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/health"
	"github.com/alchemy/alchemy/internal/rollout/watch"
	"github.com/alchemy/alchemy/schema"
)

func (b *background) fieldReader() outputs.Reader {
	return outputs.Reader{Clusters: b.Clusters, Values: b.Values, Masker: &b.Out.Masker}
}

// awaitFields waits until the live objects have the fields that a resource takes from them.
func (b *background) awaitFields(ctx context.Context, r *model.ResourceChange) error {
	unknown := list.Filter(outputs.Used(r.Spec), func(part schema.Part) bool { return !b.Values.Known(part) })
	return parallel.Each(unknown, func(part schema.Part) error {
		source := b.resources[part.Resource].Spec
		key, _ := outputs.ObjectOf(source)
		// All that use a field share one wait, and so get the same value.
		wait, _ := b.fields.LoadOrStore(part, sync.OnceValue(func() error {
			return kube.Poll(ctx, b.Request.WaitTimeout, func() (bool, error) {
				err := b.fieldReader().Read(ctx, source, []schema.Part{part}, nil, time.Now())
				if err == nil && !b.Values.Known(part) {
					b.Out.Progress(r.ID, "waiting for %s of %s", part.Text, key)
				}
				return b.Values.Known(part), err
			})
		}))
		err := wait.(func() error)()
		if errors.Is(err, kube.ErrTimeout) {
			problem := "has none"
			if live, err := b.fieldReader().Get(ctx, source, time.Time{}); live == nil && err == nil {
				problem = "does not exist"
			}
			return fmt.Errorf("it needs %s of %s, which %s after %s (--timeout)", part.Text, key, problem, b.Request.WaitTimeout)
		}
		return err
	})
}

// awaitExisting waits until the object of an Existing exists, and then until it is ready.
func (t *step) awaitExisting(ctx context.Context, options watch.Options) error {
	r := t.resource
	key, version := outputs.ObjectOf(r.Spec)
	var live *kube.Object
	err := kube.Poll(ctx, t.Request.WaitTimeout, func() (_ bool, err error) {
		if live, err = t.background.fieldReader().Get(ctx, r.Spec, time.Now()); live == nil && err == nil {
			t.Out.Progress(r.ID, "waiting for %s to exist", key)
		}
		return live != nil, err
	})
	if errors.Is(err, kube.ErrTimeout) {
		err = fmt.Errorf("%s does not exist after %s (--timeout)", key, t.Request.WaitTimeout)
	}
	if err != nil {
		return r.Wrap(err)
	}
	target := rolloutTarget(r.ID, object.KeyOf(live.Object), version, nil)
	target.Health = health.For(r.Spec.Health, target.Key(), version)
	return r.Wrap(t.background.await(ctx, r.ID, []rollout.Target{target}, options))
}
