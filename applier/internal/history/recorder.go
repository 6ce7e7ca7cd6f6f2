// Package history records each run that writes as a revision, and turns revisions back into plans.
package history

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/clusters"
	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/revision"
	"github.com/alchemy/alchemy/schema"
)

// Input is a run that is about to take the lock.
type Input struct {
	Request  model.Request
	Plan     *schema.Plan
	Recorded *model.Recorded
	Desired  *model.Desired
	Changes  *model.ChangeSet
	Values   *late.Values
	Clusters *clusters.Set
	// Home is the cluster that holds the state.
	Home   *kube.Client
	Origin revision.Origin
	// Reusable has resources, beyond the state's, that are stored already.
	Reusable []*state.DataRef
	Out      *report.Reporter
}

func (in Input) keyring() Keyring { return Keyring{in.Clusters, in.Recorded.History.Keys} }

// retryLimit keeps a history that cannot be written from holding a run up for long.
const retryLimit = 10 * time.Second

// impatient does not retry a 403, and never queues behind the run's own requests.
func impatient(home *kube.Client) *kube.Client {
	return home.NoRetryOnForbidden().SkipQueue().Within(retryLimit)
}

// StoreOf is the store of a stack's blobs.
func StoreOf(home *kube.Client, stack schema.Stack) revision.Store {
	return revision.NewStore(impatient(home), stack.State.Namespace, stack.Name, stack.Stage)
}

// Recorder records one revision. Its requests go beside the run's own, so that it adds none in series,
// and its failures are warnings. Its methods are called in their order, from one goroutine.
type Recorder struct {
	in      Input
	store   revision.Store
	journal *journal.Journal
	work    sync.WaitGroup

	listing revision.Listing
	user    string
	// commit is asked for early, since git may be slow.
	commit       func() (string, bool)
	index        state.History
	revisionData *revisionData
	// failure is why the revision is not stored.
	failure error
}

// NewRecorder returns a recorder that has done nothing yet.
func NewRecorder(in Input, j *journal.Journal) *Recorder {
	return &Recorder{in: in, store: StoreOf(in.Home, in.Request.Stack), journal: j, index: in.Recorded.History}
}

// Prepare starts to read, while the lock is being taken.
func (r *Recorder) Prepare(ctx context.Context) {
	if r.in.Request.RestoredRevision == 0 {
		r.index.Keep = r.in.Plan.RevisionsKept()
		r.work.Go(func() { r.index.Repository = revision.RepositoryOf(ctx, r.in.Request.Stack.Dir) })
	}
	if r.index.Keep > 0 || len(r.index.Revisions) > 0 {
		r.work.Go(func() { r.listing, r.failure = r.store.List(ctx) })
	}
	if r.index.Keep == 0 {
		return
	}
	r.work.Go(func() {
		var err error
		if r.user, err = impatient(r.in.Home).User(ctx); err != nil && ctx.Err() == nil {
			r.in.Out.Warn("", "the revision will not say who ran it: %v", err)
		}
	})
	r.work.Go(func() {
		r.revisionData = newRevisionData(r.in)
		r.revisionData.readKeys(ctx)
	})
	r.commit = sync.OnceValues(func() (string, bool) {
		if r.in.Request.RestoredRevision != 0 {
			return r.in.Origin.Commit, r.in.Origin.Dirty
		}
		return revision.Commit(ctx, r.in.Request.Stack.Dir)
	})
	go r.commit()
}

// Begin enters the revision, as interrupted, for the run's first save.
func (r *Recorder) Begin() {
	r.work.Wait()
	refs := map[string]*state.DataRef{}
	for id := range r.in.Recorded.Resources {
		if r.index.Keep == 0 {
			refs[id] = nil
		}
	}
	if r.index.Keep > 0 {
		refs = r.enter()
	}
	r.index = r.index.Trimmed()
	r.journal.SetDataRefs(refs)
	r.journal.SetHistory(r.index)
}

// enter adds the revision to the index, and returns where the run's resources will be stored.
func (r *Recorder) enter() map[string]*state.DataRef {
	r.index.Last++
	r.index.Revisions = slices.Clone(r.index.Revisions)
	entry := state.Revision{Number: r.index.Last, Status: state.Interrupted, Started: now(), User: r.user, Plan: planDigest(r.in.Recorded, r.in.Plan)}
	if restored := r.in.Request.RestoredRevision; restored != 0 {
		entry.RollbackTo, r.index.Latest().RolledBack = restored, r.index.Latest().Number != restored
	}
	r.revisionData.place(entry.Number, r.listing)
	r.index.SecretParams = list.Union(r.index.SecretParams, secretParams(r.in))
	entry.Images, entry.Keys = r.images(), r.revisionData.keyNames()
	r.index.Keys = slices.Concat(r.index.Keys, list.Map(r.revisionData.newKeys(), func(k sealingKey) state.HistoryKey { return k.HistoryKey }))
	if r.failure == nil {
		entry.Blobs = r.revisionData.names()
	}
	r.index.Revisions = append(r.index.Revisions, entry)
	return r.revisionData.appliedDataRefs()
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// images are those of the revision's resources that have been built by now.
func (r *Recorder) images() map[string]state.Image {
	images := map[string]state.Image{}
	for _, e := range r.revisionData.entries {
		if record := r.in.Recorded.Resources[e.ID]; record != nil && record.Image != nil {
			images[e.ID] = *record.Image
		}
	}
	for _, resource := range list.Filter(r.in.Changes.Resources, func(c *model.ResourceChange) bool { return c.Image != nil }) {
		delete(images, resource.ID)
		if reference := r.in.Values.Get(late.Image(resource.ID)); reference != "" {
			images[resource.ID] = state.Image{Fingerprint: resource.Image.Fingerprint, Reference: reference}
		}
	}
	return images
}

// Store writes the blobs, and removes those that no revision needs, while the objects are applied.
func (r *Recorder) Store(ctx context.Context) {
	ctx = context.WithoutCancel(ctx) // an interrupted run is a revision too
	unused := r.takeUnused()
	r.work.Go(func() { r.remove(ctx, unused) })
	if r.index.Keep == 0 || r.failure != nil {
		return
	}
	r.work.Go(func() {
		origin := r.in.Origin
		origin.Commit, origin.Dirty = r.commit()
		origin.Message = r.in.Out.Masker.Text(origin.Message)
		r.failure = r.revisionData.write(ctx, r.store, origin, r.index.SecretParams)
	})
}

// takeUnused takes from the listing the blobs that the state no longer refers to.
func (r *Recorder) takeUnused() revision.Listing {
	used := map[string]bool{}
	for _, entry := range r.index.Revisions {
		for _, name := range entry.Blobs {
			used[name] = true
		}
	}
	for _, ref := range r.journal.DataRefs() {
		for _, part := range ref.Parts() {
			used[part.Blob] = true
		}
	}
	unused := maps.Clone(r.listing)
	maps.DeleteFunc(unused, func(name string, _ []*kube.Object) bool { return used[name] })
	maps.DeleteFunc(r.listing, func(name string, _ []*kube.Object) bool { return !used[name] })
	return unused
}

func (r *Recorder) remove(ctx context.Context, blobs revision.Listing) {
	if err := r.store.Remove(ctx, blobs); err != nil {
		r.in.Out.Warn("", "old revisions were not removed, and the next apply tries again: %v", err)
	}
}

// End enters the result, for the run's last save. It returns the revision's number, or 0 if none is kept.
func (r *Recorder) End(ctx context.Context, status state.Status) int {
	r.work.Wait()
	defer r.settleKeys(context.WithoutCancel(ctx))
	if r.index.Keep == 0 {
		return 0
	}
	r.index.Revisions = slices.Clone(r.index.Revisions)
	entry := r.index.Latest()
	entry.Status, entry.Ended, entry.Images, entry.SecretSwitches = status, now(), r.images(), r.journal.SecretSwitches()
	if r.failure != nil {
		entry.Blobs = nil
		r.in.Out.Warn("", "revision %d was not stored, so nothing can be rolled back to it (`history: 0` keeps none): %v", entry.Number, r.failure)
	}
	r.index = r.index.Trimmed()
	r.journal.SetHistory(r.index)
	return r.index.Last
}

// settleKeys creates the revision's new keys, now that their namespaces exist, and removes those that nothing needs.
func (r *Recorder) settleKeys(ctx context.Context) {
	keyring := r.in.keyring()
	if r.revisionData != nil {
		parallel.All(r.revisionData.newKeys(), func(k sealingKey) {
			// If the namespace is missing, the run has failed before it applied anything there.
			if err := keyring.create(ctx, k, r.in.Recorded.Stack, r.in.Recorded.Stage); err != nil && !apierrors.IsNotFound(err) {
				r.in.Out.Warn("", "the resources with Secrets in %s cannot be rolled back to this revision, since its key was not stored there: %v", k.Namespace, err)
			}
		})
	}
	var used []string
	for _, entry := range r.index.Revisions {
		used = append(used, entry.Keys...)
	}
	for _, ref := range r.journal.DataRefs() {
		used = append(used, ref.KeyNames()...)
	}
	isUsed := list.GroupBy(r.index.Keys, func(ref state.HistoryKey) bool { return slices.Contains(used, ref.Name) })
	if len(isUsed[false]) == 0 {
		return
	}
	if err := keyring.Remove(ctx, isUsed[false]); err != nil {
		r.in.Out.Warn("", "the keys of old revisions were not removed, and the next apply tries again: %v", err)
		return
	}
	r.index.Keys = isUsed[true]
	r.journal.SetHistory(r.index)
}

// Wait returns once the background work has ended, so that no event follows the run.
func (r *Recorder) Wait() { r.work.Wait() }

// Tidy removes, after the last save, what was kept only in case the run failed.
func (r *Recorder) Tidy(ctx context.Context) { r.remove(context.WithoutCancel(ctx), r.takeUnused()) }

// RemoveAll removes the revisions and their keys at the end of a destroy. What it cannot remove stays, with a warning.
func RemoveAll(ctx context.Context, store Store, out *report.Reporter) {
	listing, err := store.List(ctx)
	if err == nil {
		err = store.Remove(ctx, listing)
	}
	if err = errors.Join(err, store.Keys.Remove(ctx, store.Keys.Known)); err != nil {
		out.Warn("", "the stack's revisions were not removed: %v", err)
	}
}
