package resolve

import (
	"context"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/lookups"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// detectChange settles how much of the resource is to be written. One that is as last applied is not even read.
func (r *Resolver) detectChange(ctx context.Context, d *model.Resource) error {
	if err := r.planWorkload(ctx, d); err != nil {
		return err
	}
	d.Fingerprint = r.fingerprint(d)
	d.KeepsProtection = r.Request.KeepProtection
	waitAsked := d.Spec.Wait != nil || r.Request.Wait || d.WasUnready()
	canWait := !d.Cluster.Sandbox && !r.Request.NoWaits
	d.Awaited = waitAsked && canWait
	switch {
	case r.Request.AsApplied:
		if r.isApplied(d) {
			d.Scope = model.Partial
		} else if r.comparesWithoutValues(d) {
			d.Scope, d.NewValues, d.LacksSecrets = model.Partial, true, true
		}
	case d.Changed() || r.Request.Forces(d.ID):
		d.Scope = model.Whole
		r.noteSettings(d)
		if d.Spec.Wait != nil && d.Cluster.Sandbox {
			d.Note("its wait is passed over: the sandbox has no node, so no pod runs")
		}
		return nil
	default:
		d.Recompare = lookups.Outdated(r.Recorded, r.Recorded.Resources, d.ID)
		d.Scope = r.unchangedScope(d)
	}
	return r.loadOutputs(ctx, d)
}

func (r *Resolver) unchangedScope(d *model.Resource) model.Scope {
	if r.Request.Refresh || d.AwaitedAgain() || d.Recompare || r.namespaces.CountsOn(d.ID) {
		return model.Partial
	}
	return model.Unchanged
}

// isApplied reports whether the resource, as written, is what was last applied. Unset secrets are taken to be the same.
func (r *Resolver) isApplied(d *model.Resource) bool {
	if !r.Values.SameAsApplied(d.Spec) || d.Replaces() {
		return false
	}
	return !d.Changed() || d.Fingerprint == "" || d.Fingerprint == d.Record.StoredFingerprint || d.Record.Fingerprint == r.withLiveSecrets(d)
}

// comparesWithoutValues reports whether only late values have changed since the resource was applied, and its other fields can still be compared.
func (r *Resolver) comparesWithoutValues(d *model.Resource) bool {
	external := list.Filter(late.Parts(d.Spec), late.IsExternal)
	last := d.Record.LastRender()
	mayBranch := func(part schema.Part) bool {
		return d.Spec.Chart != nil && !part.IsSecret() && (last == nil || !last.OnlyFills)
	}
	return r.Values.SameAsApplied(d.Spec) && !d.Replaces() && len(external) > 0 && !slices.ContainsFunc(external, mayBranch)
}

// keepsLiveSecrets reports whether the run goes ahead with the live values in place of the resource's secrets.
func (r *Resolver) keepsLiveSecrets(d *model.Resource) bool {
	return r.Request.KeepLiveSecrets && d.LacksSecrets && r.Values.LacksOnlySecrets(d.Spec)
}

// withLiveSecrets is the fingerprint of a resource that was applied so. An apply that has the secrets sees a change in it.
func (r *Resolver) withLiveSecrets(d *model.Resource) string {
	return r.Values.SpecFingerprint(d.Spec) + "live"
}

func (r *Resolver) fingerprint(d *model.Resource) string {
	fromOthers := func(part schema.Part) bool {
		return part.Kind == schema.PartUID || part.Kind == schema.PartAddress || part.IsField()
	}
	switch {
	case !r.keepsLiveSecrets(d):
		return r.Values.Fingerprint(d.Spec)
	case r.Values.SameAsApplied(d.Spec) && !slices.ContainsFunc(late.Parts(d.Spec), fromOthers):
		return d.Record.Fingerprint // only its secrets could differ, and they stay
	}
	return r.withLiveSecrets(d)
}

// loadOutputs takes the late values of a resource that is not applied from its record.
func (r *Resolver) loadOutputs(ctx context.Context, d *model.Resource) error {
	for _, part := range d.Offers(schema.PartUID) {
		r.Values.Set(part, entryFor(d, part.Object).UID)
	}
	for _, part := range d.Offers(schema.PartAddress) {
		r.Values.Set(part, entryFor(d, part.Object).Address)
	}
	if r.Request.AsApplied {
		return nil
	}
	// A load balancer may have got its address after the resource was applied.
	for _, part := range r.Values.MissingAddresses(d) {
		service := d.ServiceOf(part).Key
		address, err := r.Clusters.Of(d.ID).AddressOf(ctx, service)
		switch {
		case err != nil:
			return err
		case address == "":
			d.Warn("%s has no address yet", service)
		default:
			r.Values.Set(part, address)
			noteNewAddress(d, service)
		}
	}
	return nil
}

func noteNewAddress(d *model.Resource, service object.Key) {
	d.NewAddress = true
	d.Note("records the address that %s now has", service)
}

// entryFor finds the recorded entry for one of the resource's own objects. It is zero if there is none.
func entryFor(d *model.Resource, index int) state.Entry {
	key := object.KeyOf(d.Spec.Objects[index].Body)
	for _, entry := range d.Entries() {
		if entry.GroupKind() == key.GroupKind() && entry.Name == key.Name {
			return *entry
		}
	}
	return state.Entry{}
}
