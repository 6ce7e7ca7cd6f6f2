package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/revision"
	"github.com/alchemy/alchemy/schema"
)

// Store is a stack's blobs, and the keys to read them with.
type Store struct {
	revision.Store
	Keys Keyring
}

// Header reads what a revision says of itself.
func (s Store) Header(ctx context.Context, entry *state.Revision) (*revision.Revision, error) {
	header, err := s.Revision(ctx, entry)
	if err != nil {
		return nil, err
	}
	return header, s.openParams(ctx, header)
}

// openParams decrypts a revision's params. They stay masked if a key is unavailable.
func (s Store) openParams(ctx context.Context, header *revision.Revision) error {
	if header.SealedParams == nil {
		return nil
	}
	keys, failures := s.Keys.read(ctx, header.SealedParams.Keys)
	for _, err := range failures {
		if !isUnavailable(err) {
			return err
		}
	}
	if len(failures) > 0 {
		return nil
	}
	return header.OpenParams(keys)
}

// Restored is a plan that comes from the history.
type Restored struct {
	Plan   *schema.Plan
	Stored model.Stored
	// Revision is the one that the plan's settings come from, and DataRefs are the stored resources that it has.
	Revision *revision.Revision
	DataRefs []*state.DataRef
	// locked says, for each resource that is unknown because its key is unavailable, why that is.
	locked map[string]error
}

// Restore returns the plan that applies a revision again. stack says where the state is today.
func Restore(ctx context.Context, store Store, entry *state.Revision, stack schema.Stack) (*Restored, error) {
	header, err := store.Header(ctx, entry)
	var restored *Restored
	if err == nil {
		restored, err = restore(ctx, store, header, entry.Images, fmt.Sprint("revision ", entry.Number))
	}
	if err != nil {
		return nil, fmt.Errorf("revision %d cannot be read: %w", entry.Number, err)
	}
	restored.Stored.SecretSwitches = entry.SecretSwitches
	for _, id := range entry.Moved {
		if _, has := restored.Stored.Clusters[id]; !has {
			restored.Plan.Resources = append(restored.Plan.Resources, schema.Resource{ID: id})
		}
		delete(restored.locked, id)
	}
	restored.LeaveOut(entry.Moved, stack)
	return restored, nil
}

// LastApplied returns the plan of what each resource was last applied as. For one that
// is not stored it takes what files has, which may be nil. It returns nil if none is stored.
func LastApplied(ctx context.Context, store Store, recorded *model.Recorded, stack schema.Stack, files *schema.Plan) (*Restored, error) {
	return fromRecords(ctx, store, recorded, stack, files, (*state.Resource).AppliedDataRef)
}

// LastSent is LastApplied with the resources too that a run has left half applied or half deleted.
func LastSent(ctx context.Context, store Store, recorded *model.Recorded, stack schema.Stack) (*Restored, error) {
	return fromRecords(ctx, store, recorded, stack, nil, func(record *state.Resource) *state.DataRef { return record.DataRef })
}

func fromRecords(ctx context.Context, store Store, recorded *model.Recorded, stack schema.Stack, files *schema.Plan, refOf func(*state.Resource) *state.DataRef) (*Restored, error) {
	latest := recorded.History.Latest()
	if latest == nil {
		return nil, nil
	}
	header, err := store.Revision(ctx, latest)
	if err != nil {
		return nil, err
	}
	header.Resources, header.Clusters = nil, recorded.Clusters
	images := map[string]state.Image{}
	for _, id := range recorded.IDs() {
		e := carried(id, recorded.Resources[id]).Entry
		e.DataRef = refOf(recorded.Resources[id])
		header.Resources = append(header.Resources, e)
		if built := recorded.Resources[id].Image; built != nil {
			images[id] = *built
		}
	}
	restored, err := restore(ctx, store, header, images, "the last apply")
	if err != nil {
		return nil, err
	}
	if files != nil {
		restored.fillFrom(files)
	}
	restored.finish(stack)
	return restored, nil
}

func restore(ctx context.Context, store Store, header *revision.Revision, images map[string]state.Image, source string) (*Restored, error) {
	r := &Restored{
		Plan: new(header.Plan), Revision: header, DataRefs: list.Map(header.Resources, func(e revision.Entry) *state.DataRef { return e.DataRef }),
		Stored: model.Stored{Clusters: map[string]state.Cluster{}, Images: images, Unknown: map[string]bool{}},
	}
	resources, err := r.readResources(ctx, store, source)
	if err != nil {
		return nil, err
	}
	for n, e := range header.Resources {
		spec := resources[n]
		// A run that was cut short may never have built its image.
		if spec == nil || (spec.Workload != nil && spec.Workload.Image != nil && images[e.ID].Reference == "") {
			spec, r.Stored.Unknown[e.ID] = &schema.Resource{ID: e.ID, Kind: e.Kind}, true
		}
		r.Plan.Resources, r.Stored.Clusters[e.ID] = append(r.Plan.Resources, *spec), header.Clusters[e.Cluster]
	}
	return r, nil
}

// readResources gives nil for a resource whose key is gone, or may not be read.
func (r *Restored) readResources(ctx context.Context, store Store, source string) ([]*schema.Resource, error) {
	keys, failures := store.Keys.read(ctx, slices.Concat(list.Map(r.DataRefs, (*state.DataRef).KeyNames)...))
	readable := slices.Clone(r.DataRefs)
	r.locked = map[string]error{}
	for n, e := range r.Revision.Resources {
		for _, name := range e.DataRef.KeyNames() {
			if err := failures[name]; isUnavailable(err) {
				readable[n], r.locked[e.ID] = nil, err
			} else if err != nil {
				return nil, err
			}
		}
	}
	return store.Resources(ctx, readable, keys, source)
}

// CheckReadable fails if a rollback would have to change a resource whose key is unavailable. only has the patterns of --only.
func (r *Restored) CheckReadable(recorded *model.Recorded, only []string) error {
	var errs []error
	for _, e := range r.Revision.Resources {
		named := slices.ContainsFunc(only, func(pattern string) bool { matches, _ := path.Match(pattern, e.ID); return matches })
		if r.locked[e.ID] == nil || (len(only) > 0 && !named) {
			continue
		}
		if applied := recorded.Resources[e.ID].AppliedDataRef(); applied == nil || *applied != *e.DataRef {
			errs = append(errs, fmt.Errorf("%s cannot be rolled back: %w", e.ID, r.locked[e.ID]))
		}
	}
	if len(errs) > 0 {
		errs = append(errs, errors.New("apply the files of that revision, or roll the other resources back with --only"))
	}
	return errors.Join(errs...)
}

// Locked is why a resource's key is unavailable, or nil.
func (r *Restored) Locked(id string) error { return r.locked[id] }

// fillFrom takes the unknown resources from the files. One that was never applied is there only for --only to name.
func (r *Restored) fillFrom(files *schema.Plan) {
	written := list.GroupBy(files.Resources, func(spec schema.Resource) string { return spec.ID })
	for _, spec := range files.Resources {
		if _, recorded := r.Stored.Clusters[spec.ID]; !recorded {
			r.Plan.Resources, r.Stored.Unknown[spec.ID] = append(r.Plan.Resources, schema.Resource{ID: spec.ID, Kind: spec.Kind}), true
		}
	}
	for n, spec := range r.Plan.Resources {
		if _, recorded := r.Stored.Clusters[spec.ID]; recorded && r.Stored.Unknown[spec.ID] && written[spec.ID] != nil {
			r.Plan.Resources[n] = written[spec.ID][0]
			delete(r.Stored.Unknown, spec.ID)
			delete(r.Stored.Clusters, spec.ID)
		}
	}
}

// LeaveOut makes resources unknown, and with them those that take late values from them.
func (r *Restored) LeaveOut(ids []string, stack schema.Stack) {
	for n, spec := range r.Plan.Resources {
		if slices.Contains(ids, spec.ID) {
			r.Plan.Resources[n], r.Stored.Unknown[spec.ID] = schema.Resource{ID: spec.ID, Kind: spec.Kind}, true
		}
	}
	r.finish(stack)
}

// finish makes the resources fit together. After --only they come from different versions
// of the files, so one may follow what is gone, or take a late value from what no longer offers it.
func (r *Restored) finish(stack schema.Stack) {
	byID, edges := map[string]schema.Resource{}, map[string][]string{}
	ids := list.Map(r.Plan.Resources, func(spec schema.Resource) string {
		byID[spec.ID], edges[spec.ID] = spec, spec.DependsOn
		return spec.ID
	})
	placed := map[string]*schema.Resource{}
	for n, id := range object.Order(ids, edges) {
		spec := &r.Plan.Resources[n]
		*spec = byID[id]
		spec.DependsOn = list.Filter(spec.DependsOn, func(first string) bool { return placed[first] != nil })
		placed[id] = spec
		parts := late.Parts(spec)
		for _, output := range spec.Outputs {
			parts = append(parts, output.Parts...)
		}
		if slices.ContainsFunc(parts, func(part schema.Part) bool { return !r.offers(placed[part.Resource], part) }) {
			*spec, r.Stored.Unknown[id] = schema.Resource{ID: id, Kind: spec.Kind}, true
		}
	}
	// The state is where today's user found it, and a secrets file that is not encrypted is where the stack is now.
	r.Plan.Cluster, r.Plan.State, r.Plan.Dir = stack.Cluster, stack.State, cmp.Or(stack.Dir, r.Plan.Dir)
	r.Plan.Name, r.Plan.Stage = stack.Name, stack.Stage // the history may have been moved
	r.Plan.Retained, r.Plan.Protected = stack.Retained, stack.Protected
}

func (r *Restored) offers(source *schema.Resource, part schema.Part) bool {
	switch part.Kind {
	case schema.PartUID, schema.PartAddress, schema.PartDigest:
		return source != nil && part.Object >= 0 && part.Object < len(source.Objects)
	case schema.PartField, schema.PartSecretField:
		return source != nil && (source.Existing != nil || len(source.Objects) == 1)
	case schema.PartImage:
		return source != nil && r.Stored.Images[source.ID].Reference != ""
	}
	return true
}

// RolledBackFrom returns the number of the revision that the same files produced, if it was rolled back and has not been applied since.
func RolledBackFrom(recorded *model.Recorded, plan *schema.Plan) int {
	digest := planDigest(recorded, plan)
	for _, entry := range slices.Backward(recorded.History.Revisions) {
		if entry.Plan == digest && entry.RolledBack {
			return entry.Number
		}
		if entry.Plan == digest {
			break
		}
	}
	return 0
}
