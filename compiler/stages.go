package compiler

import (
	"context"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/source"
)

// Stage is one of several stages that a command runs over.
type Stage struct {
	Name string
	// After names those of the others that go before it, at any remove.
	After []string
}

// Stages lists the stages of the stack at path that the names and patterns match.
func Stages(ctx context.Context, path string, patterns []string) ([]Stage, error) {
	src, err := source.Open(path)
	if err != nil {
		return nil, exported(err)
	}
	declared, err := settings.ReadStages(ctx, src)
	if err != nil {
		return nil, exported(err)
	}
	names, err := declared.Select(patterns)
	if err != nil {
		return nil, err
	}
	chosen := map[string]bool{}
	for _, name := range names {
		chosen[name] = true
	}
	var stages []Stage
	for _, name := range names {
		before, diags := declared.Follows(name)
		if len(diags) > 0 {
			return nil, newErrors(diags)
		}
		stages = append(stages, Stage{name, slices.DeleteFunc(before, func(other string) bool { return !chosen[other] })})
	}
	return stages, nil
}
