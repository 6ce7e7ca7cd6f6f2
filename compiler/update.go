package compiler

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/schema"
)

// UpdateOptions says which sources Update moves, and how far.
type UpdateOptions struct {
	// IDs are resources, or globs of them. None means all.
	IDs []string
	// Latest also raises the versions and version tags in the stack's YAML.
	Latest bool
}

// Updated is what Update did.
type Updated struct {
	Pins  []PinChange
	Edits []Edit
	// Stages has those in which a resource changed.
	Stages []Comparison
}

// Update moves pins to the newest that the stack allows. It writes no file until every source has been fetched.
// If the files were written and the new charts then fail to render, it returns both a result and an error.
func Update(ctx context.Context, path string, o Options, u UpdateOptions) (*Updated, error) {
	src, err := source.Open(path)
	if err != nil {
		return nil, exported(err)
	}
	o, lock, err := o.withLockFile(path, src, fetch.Options{Resolve: true})
	if err != nil {
		return nil, err
	}
	defer o.sources.Fetcher.Close()
	before, err := surveyStages(ctx, src, o)
	if err == nil {
		err = before.withoutStalePins().failure(ctx)
	}
	if err != nil {
		return nil, err
	}
	selected, err := before.only(u.IDs)
	if err != nil {
		return nil, err
	}
	var edits []Edit
	if u.Latest {
		if edits, err = planEdits(ctx, selected); err != nil {
			return nil, err
		}
	}
	o.warnOfMovedTags(ctx, selected.uses(), "")
	pins := lock.Pins()
	for _, use := range selected.uses() {
		delete(pins, use.Source)
	}
	o.sources.Fetcher = o.sources.Fetcher.With(fetch.Options{Pins: pins, Resolve: true, Refresh: true, Progress: o.Progress})
	o.sources.Raised = raisedTexts(edits)
	after, err := surveyStages(ctx, src, o)
	if err == nil {
		err = after.failure(ctx)
	}
	if err == nil {
		err = applyEdits(edits)
	}
	if err == nil {
		err = lock.Write(after.pins())
	}
	if err != nil {
		return nil, err
	}
	updated := &Updated{Pins: pinChanges(lock.Pins(), after.pins()), Edits: edits}
	if len(o.sources.Raised) > 0 {
		// An edited version may be an anchor that other fields use.
		if src, err = source.Open(path); err == nil {
			o.sources.Raised = nil
			after, err = surveyStages(ctx, src, o)
		}
		if err != nil {
			return updated, exported(err)
		}
	}
	updated.Stages, err = o.compareStages(ctx, before, after)
	return updated, err
}

// only keeps the uses of the resources that the globs match.
func (s survey) only(globs []string) (survey, error) {
	if len(globs) == 0 {
		return s, nil
	}
	s, unmatched := slices.Clone(s), slices.Clone(globs)
	for i, stage := range s {
		s[i].uses = slices.DeleteFunc(slices.Clone(stage.uses), func(use fetch.Use) bool {
			ids := []string{use.Resource}
			if written := stage.Written[use.Resource]; written.Plan != nil {
				ids = append(ids, written.Plan.PartOf...)
			}
			matches := func(glob string) bool { return matchesAny(glob, ids) }
			unmatched = slices.DeleteFunc(unmatched, matches)
			return !slices.ContainsFunc(globs, matches)
		})
	}
	if len(unmatched) > 0 {
		return nil, fmt.Errorf("no resource with a remote source matches %q", unmatched[0])
	}
	return s, nil
}

func matchesAny(glob string, ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool {
		matches, _ := path.Match(glob, id) // a malformed glob matches nothing
		return matches
	})
}

// compareStages gives each changed stage's objects, and the values that lost their effect.
func (o Options) compareStages(ctx context.Context, before, after survey) (stages []Comparison, err error) {
	values, warn := o.valueEffects(), eachOnce(o.Warn)
	for i, stage := range after {
		old, now := *before[i].Plan, *stage.Plan
		var notes []string
		now.Resources = slices.DeleteFunc(slices.Clone(now.Resources), func(r schema.Resource) bool {
			_, compiled := before[i].Written[r.ID]
			if !compiled && r.ID != schema.OutputsID {
				notes = append(notes, r.ID+" is not compared, since its old content can no longer be fetched")
			}
			return !compiled && r.ID != schema.OutputsID
		})
		if len(notes) == 0 && maps.Equal(fingerprints(&old), fingerprints(&now)) {
			continue
		}
		lost := values.lost(ctx, before[i].Result, stage.Result, func(string) bool { return true })
		comparison, _, err := o.compare(ctx, &old, &now)
		if err != nil {
			// A new chart's schema often refuses some old values. The others are still worth knowing.
			for _, id := range slices.Sorted(maps.Keys(lost)) {
				for _, message := range lost[id] {
					warn(id + ": " + message)
				}
			}
			return stages, err
		}
		comparison.Notes, comparison.Warnings = append(comparison.Notes, notes...), lost
		stages = append(stages, comparison)
	}
	return stages, ctx.Err()
}

func fingerprints(plan *schema.Plan) map[string]string {
	byID := map[string]string{}
	for _, r := range plan.Resources {
		byID[r.ID] = r.Fingerprint
	}
	return byID
}
