package execute

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/watch"
	"github.com/alchemy/alchemy/schema"
)

// background is what resources wait for: image builds, load balancers' addresses and readiness.
type background struct {
	Request  model.Request
	Clusters *clusters.Set
	Values   *late.Values
	Journal  *journal.Journal
	Out      *report.Reporter
	cloud    cloud

	group     sync.WaitGroup
	resources map[string]*model.ResourceChange
	// builds and addresses have, by resource, a function that returns when the work is done.
	builds    map[string]func() error
	addresses sync.Map
	// fields has such a function for each field of a live object.
	fields   sync.Map
	watchers watchers
}

func newBackground(env Env, changes *model.ChangeSet) *background {
	b := &background{
		Request: env.Request, Clusters: env.Clusters, Values: env.Values, Journal: env.Journal, Out: env.Out, cloud: cloudOf(env),
		resources: map[string]*model.ResourceChange{}, builds: map[string]func() error{},
	}
	for _, r := range changes.Resources {
		b.resources[r.ID] = r
	}
	return b
}

func (b *background) wait() { b.group.Wait() }

// startBuilds builds every new image at once, whatever its resource waits for.
func (b *background) startBuilds(ctx context.Context) {
	slots := make(chan struct{}, max(2, runtime.NumCPU()))
	for _, r := range b.resources {
		if !r.NeedsBuild() || !r.Proceeds() {
			continue
		}
		build := sync.OnceValue(func() error {
			slots <- struct{}{}
			defer func() { <-slots }()
			reference, err := b.cloud.pushImage(ctx, r)
			b.Values.Set(late.Image(r.ID), reference)
			return err
		})
		b.builds[r.ID] = build
		b.group.Go(func() { _ = build() }) // awaitInputs returns the error
	}
}

// watchAddresses starts to wait for a resource's addresses, so that this holds back only what uses them.
func (b *background) watchAddresses(ctx context.Context, id string) (wait func()) {
	r := b.resources[id]
	once, started := b.addresses.LoadOrStore(id, sync.OnceFunc(func() {
		for _, part := range b.Values.MissingAddresses(&r.Resource) {
			b.awaitAddress(ctx, r, part)
		}
	}))
	wait = once.(func())
	if !started {
		b.group.Go(wait)
	}
	return wait
}

func (b *background) awaitAddress(ctx context.Context, r *model.ResourceChange, part schema.Part) {
	service := r.ServiceOf(part).Key
	b.Out.Progress(r.ID, "waiting for the address of %s", service)
	err := kube.Poll(ctx, b.Request.AddressTimeout, func() (bool, error) {
		address, err := b.Clusters.Of(r.ID).AddressOf(ctx, service)
		b.Values.Set(part, address)
		return address != "", err
	})
	switch {
	case errors.Is(err, kube.ErrTimeout):
		b.Out.Warn(r.ID, "%s has no address after %s; the next apply picks it up", service, b.Request.AddressTimeout)
	case err != nil:
		b.Out.Warn(r.ID, "the address of %s: %v", service, err)
	default:
		b.Journal.Applying(r).Publish(b.Values)
	}
}

// awaitInputs waits for the resource's own image, and for the fields and addresses that it uses.
func (b *background) awaitInputs(ctx context.Context, r *model.ResourceChange) error {
	if build := b.builds[r.ID]; build != nil {
		if err := build(); err != nil {
			return err
		}
	}
	if err := b.awaitFields(ctx, r); err != nil {
		return err
	}
	for _, part := range late.Parts(r.Spec) {
		if part.Kind != schema.PartAddress || b.Values.Known(part) {
			continue
		}
		b.watchAddresses(ctx, part.Resource)()
		if !b.Values.Known(part) {
			return fmt.Errorf("it needs the address of %s, which has none yet (--address-timeout)", b.resources[part.Resource].ServiceOf(part).Key)
		}
	}
	return nil
}

// await waits until the targets of a resource are ready.
func (b *background) await(ctx context.Context, resource string, targets []rollout.Target, options watch.Options) error {
	watcher, err := b.watchers.of(b.Clusters.Of(resource))
	if err != nil {
		return err
	}
	options.Timeout, options.FailFast, options.Progress = b.Request.WaitTimeout, b.Request.FailFast, b.Out.ProgressOf(resource)
	return watcher.Await(ctx, targets, options)
}
