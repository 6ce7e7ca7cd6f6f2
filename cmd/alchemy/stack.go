package main

import (
	"cmp"
	"context"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/schema"
)

func (f *stackFlags) file() string { return cmp.Or(f.path, ".") }

func (f *stackFlags) options(term *ui.Terminal) compiler.Options {
	return compiler.Options{
		Stage: f.stage, Set: f.set.Value(), KubeVersion: f.kubeVersion, APIVersions: commaSeparated(f.apiVersions.Value()),
		Progress: term.Progress, Warn: term.Warn,
	}
}

func (f *stackFlags) compile(ctx context.Context, term *ui.Terminal) (*schema.Plan, error) {
	return compiler.Compile(ctx, f.file(), f.options(term))
}

// inspect compiles a stack to look at it, which no policy forbids.
func (f *stackFlags) inspect(ctx context.Context, term *ui.Terminal) (*schema.Plan, error) {
	o := f.options(term)
	o.SkipPolicies, o.AllowGenerated = true, true
	return compiler.Compile(ctx, f.file(), o)
}
