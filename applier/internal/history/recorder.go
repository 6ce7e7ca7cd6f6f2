// Package history records each run that writes as a revision, and turns revisions back into plans.
package history

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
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
	// NeedsSecondPass reports whether a run that leaves this state has more to do.
	NeedsSecondPass func(*state.State) bool
	Out             *report.Reporter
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
	// newKeys are still to be created.
	newKeys []sealingKey
	// failure is why the revision is not stored.
	failure error
	// open means that the revision's status is left to the second pass.
	open bool
}

// NewRecorder returns a recorder that has done nothing yet.
func NewRecorder(in Input, j *journal.Journal) *Recorder {
	return &Recorder{in: in, store: StoreOf(in.Home, in.Request.Stack), journal: j, index: in.Recorded.History}
}

// Prepare starts to read, while the lock is being taken.
func (r *Recorder) Prepare(ctx context.Context) {
	if r.in.Request.RestoredRevision == 0 {
		r.index.Keep = r.in.Plan.RevisionsKept()
	}
	// A run with --only puts off the deletes that another repository would be refused, so it must not pass for the owner.
	if r.in.Request.RestoredRevision == 0 && (r.in.Request.CoversWholeStack() || r.index.Repository.Origin == "") {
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
		r.revisionData.keys = r.in.keyring().forSealing(ctx, r.revisionData.namespaces(), func(model.ObjectID) string {
			return revision.KeyName(r.in.Recorded.Stack, r.in.Recorded.Stage, rand.Text())
		})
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
	r.revisionData.place(entry.Number, r.revisionData.reuse(r.listing, r.in.Reusable))
	r.index.SecretParams = list.Union(r.index.SecretParams, secretParams(r.in))
	entry.Images, entry.Keys = r.images(), r.revisionData.keyNames()
	r.newKeys = newOf(r.revisionData.keys)
	r.index.Keys = slices.Concat(r.index.Keys, refsOf(r.newKeys))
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
	// A killed run never gets to End, which creates the keys whose namespace is not ready for them yet.
	r.work.Go(func() {
		failures := parallel.Map(r.newKeys, func(k sealingKey) error { return r.createKey(ctx, k) })
		var left []sealingKey
		for n, err := range failures {
			if err != nil {
				left = append(left, r.newKeys[n])
			}
		}
		r.newKeys = left
	})
	r.work.Go(func() {
		if r.failure = r.revisionData.describe(r.header()); r.failure == nil {
			r.failure = r.revisionData.write(ctx, r.store)
		}
	})
}

func (r *Recorder) createKey(ctx context.Context, key sealingKey) error {
	return r.in.keyring().create(ctx, key, r.in.Recorded.Stack, r.in.Recorded.Stage)
}

// header is what the revision says of itself.
func (r *Recorder) header() revision.Revision {
	header := revision.Revision{Origin: r.in.Origin, Plan: *r.in.Plan, Changes: countChanges(r.in.Changes), Clusters: map[string]state.Cluster{}}
	header.Commit, header.Dirty = r.commit()
	header.Message = r.in.Out.Masker.Text(header.Message)
	header.Plan.Resources, header.Plan.Params = nil, maskParams(r.in.Plan.Params, r.index.SecretParams, &r.in.Out.Masker)
	header.Plan.Policies = nil // a rollback is exempt
	for _, e := range r.revisionData.entries {
		header.Clusters[e.Cluster] = r.in.Clusters.Record(e.Cluster)
	}
	return header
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
// A revision that needs a second pass stays interrupted until that ends.
func (r *Recorder) End(ctx context.Context, status state.Status) int {
	r.work.Wait()
	defer r.settleKeys(context.WithoutCancel(ctx))
	if r.index.Keep == 0 {
		return 0
	}
	if r.failure != nil {
		r.in.Out.Warn("", "revision %d was not stored, so nothing can be rolled back to it (`history: 0` keeps none): %v", r.index.Last, r.failure)
	}
	if r.open = status == state.Deployed && r.in.NeedsSecondPass(r.journal.State()); r.open {
		status = state.Interrupted
	}
	return r.enterStatus(status)
}

func (r *Recorder) enterStatus(status state.Status) int {
	r.index.Revisions = slices.Clone(r.index.Revisions)
	entry := r.index.Latest()
	entry.Status, entry.Ended, entry.Images, entry.SecretSwitches = status, now(), r.images(), r.journal.SecretSwitches()
	if r.failure != nil {
		entry.Blobs = nil
	}
	r.index = r.index.Trimmed()
	r.journal.SetHistory(r.index)
	return r.index.Last
}

// keysOfNewNamespaces lists the keys that were read from a terminating Namespace, which the run has since created again.
func (r *Recorder) keysOfNewNamespaces() (keys []sealingKey) {
	if r.revisionData == nil {
		return nil
	}
	for _, resource := range r.in.Changes.Resources {
		for _, o := range resource.Objects {
			if key, isUsed := r.revisionData.keys[o.ID]; isUsed && !key.isNew && (o.Action == model.Create || o.Action == model.Recreate) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// settleKeys creates the rest of the new keys, now that their namespaces exist, and removes those that nothing needs.
func (r *Recorder) settleKeys(ctx context.Context) {
	parallel.All(slices.Concat(r.newKeys, r.keysOfNewNamespaces()), func(k sealingKey) {
		// If the namespace is missing, the run has failed before it applied anything there.
		if err := r.createKey(ctx, k); err != nil && !apierrors.IsNotFound(err) {
			r.in.Out.Warn("", "the resources with Secrets in %s cannot be rolled back to this revision, since its key was not stored there: %v", k.Namespace, err)
		}
	})
	r.removeUnusedKeys(ctx)
}

func (r *Recorder) removeUnusedKeys(ctx context.Context) {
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
	if err := r.in.keyring().Remove(ctx, isUsed[false]); err != nil {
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

// RemoveAll removes the revisions and their keys, before the state that names them goes.
// Revisions may hold Secrets' values, so it is an error if one stays. A key alone is of no use to anyone.
func RemoveAll(ctx context.Context, store Store, index state.History, out *report.Reporter) error {
	listing, err := store.List(ctx)
	if apierrors.IsForbidden(err) && !slices.ContainsFunc(index.Revisions, func(r state.Revision) bool { return len(r.Blobs) > 0 }) {
		err = nil // nor could any be stored
	}
	if err = errors.Join(err, store.Remove(ctx, listing)); err != nil {
		return fmt.Errorf("the stack's revisions were not removed, so its state stays until you run the command again: %w", err)
	}
	if err := store.Keys.Remove(ctx, store.Keys.Known); err != nil {
		out.Warn("", "the keys of the stack's revisions were not removed: %v", err)
	}
	return nil
}
