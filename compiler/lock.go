package compiler

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/lockfile"
)

// PinChange is one change to the lock file. From is empty for a new entry, and To for one that was dropped.
type PinChange struct {
	Source string `json:"source"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
}

// Lock adds the missing entries of every stage to the stack's lock file, and drops the unused ones. It moves no pin.
// If the stack has an error, it writes nothing.
func Lock(ctx context.Context, path string, o Options) ([]PinChange, error) {
	src, err := source.Open(path)
	if err != nil {
		return nil, exported(err)
	}
	o, lock, err := o.withLockFile(path, src, fetch.Options{Resolve: true, Refresh: true})
	if err != nil {
		return nil, err
	}
	defer o.sources.Fetcher.Close()
	stages, err := surveyStages(ctx, src, o)
	if err == nil {
		err = stages.failure(ctx)
	}
	if err != nil {
		return nil, err
	}
	o.warnOfMovedTags(ctx, stages.uses(), "; `alchemy update` follows it")
	return pinChanges(lock.Pins(), stages.pins()), lock.Write(stages.pins())
}

// warnOfMovedTags is only advice, so it skips a repository that does not answer.
func (o Options) warnOfMovedTags(ctx context.Context, uses []fetch.Use, advice string) {
	warn := eachOnce(o.Warn)
	for _, use := range uses {
		if use.Source.Ref == "" || use.Fixed {
			continue
		}
		if newest, err := use.Newest(ctx); err == nil && newest.IsTag && newest.Allowed != use.Pin.Short() {
			warn(fmt.Sprintf("%s: the tag was moved from %s to %s since it was locked%s", use.Source, use.Pin.Short(), newest.Allowed, advice))
		}
	}
}

func pinChanges(before, after lockfile.Pins) (changes []PinChange) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, source := range slices.SortedFunc(maps.Keys(all), lockfile.Source.Compare) {
		from, to := before[source], after[source]
		if from == to {
			continue
		}
		if from.Version == to.Version {
			from.Version, to.Version = "", "" // a chart that was published again shows its digests
		}
		changes = append(changes, PinChange{source.String(), from.Short(), to.Short()})
	}
	return changes
}
