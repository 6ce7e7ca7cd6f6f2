package compiler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/lockfile"
)

// SourceStatus compares a remote source's pin with what the source has now. The versions of a git source are
// abbreviated commits, but for a Latest that is a newer tag. Those of a URL are abbreviated digests.
type SourceStatus struct {
	// Resources are the ids of those that use the source, in any stage.
	Resources []string `json:"resources"`
	Source    string   `json:"source"`
	Current   string   `json:"current"`
	// Allowed is the newest that the stack allows, and Latest the newest overall.
	Allowed  string `json:"allowed"`
	Latest   string `json:"latest"`
	Outdated bool   `json:"outdated"`
}

// Outdated asks every remote source of every stage what it has now.
func Outdated(ctx context.Context, path string, o Options) ([]SourceStatus, error) {
	src, err := source.Open(path)
	if err != nil {
		return nil, exported(err)
	}
	if o, _, err = o.withLockFile(path, src, fetch.Options{}); err != nil {
		return nil, err
	}
	defer o.sources.Fetcher.Close()
	stages, err := surveyStages(ctx, src, o)
	if err == nil {
		err = stages.withoutStalePins().failure(ctx)
	}
	if err != nil {
		return nil, err
	}
	newest, err := askSources(ctx, stages.uses())
	if err != nil {
		return nil, err
	}
	statuses := []SourceStatus{}
	for _, source := range slices.SortedFunc(maps.Keys(newest), lockfile.Source.Compare) {
		status := SourceStatus{Source: source.String(), Allowed: newest[source].Allowed, Latest: newest[source].Latest}
		for _, use := range stages.uses() {
			if use.Source == source {
				status.Resources, status.Current = append(status.Resources, use.Resource), use.Pin.Short()
			}
		}
		slices.Sort(status.Resources)
		status.Resources, status.Outdated = slices.Compact(status.Resources), status.Current != status.Allowed || status.Current != status.Latest
		statuses = append(statuses, status)
	}
	slices.SortStableFunc(statuses, func(a, b SourceStatus) int { return cmp.Compare(a.Resources[0], b.Resources[0]) })
	return statuses, nil
}

// askSources asks each source once, in parallel.
func askSources(ctx context.Context, uses []fetch.Use) (map[lockfile.Source]fetch.Newest, error) {
	const parallel = 8
	var group errgroup.Group
	group.SetLimit(parallel)
	var mu sync.Mutex
	newest, errs := map[lockfile.Source]fetch.Newest{}, make([]error, len(uses))
	for i, use := range uses {
		if slices.ContainsFunc(uses[:i], func(earlier fetch.Use) bool { return earlier.Source == use.Source }) {
			continue
		}
		group.Go(func() error {
			found, err := use.Newest(ctx)
			if err != nil {
				errs[i] = fmt.Errorf("%s: cannot check %s: %w", use.Resource, use.Source, err)
			}
			mu.Lock()
			defer mu.Unlock()
			newest[use.Source] = found
			return nil
		})
	}
	_ = group.Wait()
	return newest, errors.Join(errs...)
}
