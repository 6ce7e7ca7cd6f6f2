package compiler

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/assemble"
	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/kustomize"
	"github.com/alchemy/alchemy/internal/source/lockfile"
)

// survey is every stage of a stack, compiled, with the remote sources that each one uses.
type survey []surveyedStage

type surveyedStage struct {
	assemble.Result
	uses []fetch.Use
}

// surveyStages tolerates errors in the resources. They are in each stage's Diagnostics.
func surveyStages(ctx context.Context, src *source.Source, o Options) (survey, error) {
	declared, err := settings.ReadStages(ctx, src)
	if err != nil {
		return nil, exported(err)
	}
	stages := declared.Every()
	if len(stages) == 0 {
		stages = []settings.Stage{{}} // its error says that there is no stage
	}
	o.sources.Charts.Generated = kustomize.Repeat
	var all survey
	for _, stage := range stages {
		s, err := settings.Read(ctx, src, stage, o.Set)
		if err != nil {
			return nil, exported(err)
		}
		earlier := len(o.sources.Fetcher.Uses())
		result := assemble.Plan(ctx, s, o.assembly(s, true))
		uses := o.sources.Fetcher.Uses()[earlier:]
		slices.SortFunc(uses, func(a, b fetch.Use) int {
			return cmp.Or(cmp.Compare(a.Resource, b.Resource), a.Source.Compare(b.Source))
		})
		all = append(all, surveyedStage{result, uses})
	}
	return all, ctx.Err()
}

func (s survey) uses() (uses []fetch.Use) {
	for _, stage := range s {
		uses = append(uses, stage.uses...)
	}
	return uses
}

// failure has the errors of every stage.
func (s survey) failure(ctx context.Context) error {
	var diags []tree.Diagnostic
	for _, stage := range s {
		diags = append(diags, stage.Diagnostics...)
	}
	return failure(ctx, diags)
}

// withoutStalePins drops the errors of the resources whose pinned content is no longer to be had, which an update repairs.
func (s survey) withoutStalePins() survey {
	s = slices.Clone(s)
	for i, stage := range s {
		s[i].Diagnostics = slices.DeleteFunc(slices.Clone(stage.Diagnostics), func(d tree.Diagnostic) bool {
			return slices.ContainsFunc(stage.uses, func(u fetch.Use) bool {
				return errors.Is(u.Err, fetch.ErrChanged) && len(d.Path) > 1 && d.Path[1] == u.Resource
			})
		})
	}
	return s
}

// pins is what the lock file should hold.
func (s survey) pins() lockfile.Pins {
	pins := lockfile.Pins{}
	for _, use := range s.uses() {
		if !use.Fixed {
			pins[use.Source] = use.Pin
		}
	}
	return pins
}
