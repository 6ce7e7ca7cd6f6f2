package compiler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/assemble"
	"github.com/alchemy/alchemy/compiler/internal/gitbase"
	"github.com/alchemy/alchemy/compiler/internal/policy"
	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/kustomize"
	"github.com/alchemy/alchemy/internal/source/lockfile"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// DiffOptions says what Diff compares.
type DiffOptions struct {
	// Ref is the git revision. Empty means HEAD.
	Ref string
	// Stages are names and patterns. None means Options.Stage.
	Stages []string
}

// Diff compiles the stack at path as it is in a git revision, and as it is in the working tree. It reads no local file
// outside the repository. If the working tree violates a policy, it returns both the comparisons and the error.
func Diff(ctx context.Context, path string, o Options, d DiffOptions) ([]Comparison, error) {
	base, err := gitbase.Open(ctx, path, cmp.Or(d.Ref, "HEAD"))
	if err != nil {
		return nil, err
	}
	defer base.Close()
	fetcher := fetch.New(fetch.Options{})
	defer fetcher.Close()
	o.sources.Charts.Generated, o.Warn = kustomize.Repeat, eachOnce(o.Warn)
	comparisons, err := diff(ctx, base, fetcher, path, o, d.Stages)
	if failed, ok := errors.AsType[baseError](err); ok {
		return nil, failed.named(base)
	}
	return comparisons, err
}

func diff(ctx context.Context, base *gitbase.Base, fetcher fetch.Fetcher, path string, o Options, patterns []string) (comparisons []Comparison, err error) {
	if err := base.LendIgnored(ctx, o.Values); err != nil {
		return nil, err
	}
	old, now, err := openSides(base, fetcher, path, o)
	if err != nil {
		return nil, err
	}
	stages, err := stagesOf(ctx, old, now, o.Stage, patterns)
	if err != nil {
		return nil, err
	}
	var violations Errors
	values := o.valueEffects()
	for _, stage := range stages {
		s, err := now.read(ctx, stage)
		if err = cmp.Or(err, base.LendIgnored(ctx, inputPaths(s, ""))); err != nil {
			return nil, err
		}
		was, is, err := compileSides(ctx, old, now, s, stage)
		if err != nil {
			return nil, err
		}
		before, after := was.Plan, is.Plan
		keepUnchangedImages(ctx, base, before, after)
		comparison, objects, err := o.compare(ctx, before, after)
		if err != nil {
			return nil, err
		}
		comparison.Notes = unpinnedNotes(slices.Concat(old.options.sources.Fetcher.Uses(), now.options.sources.Fetcher.Uses()), old.pins)
		for _, path := range base.Lent {
			comparison.Notes = append(comparison.Notes, "git ignores "+path+", so both sides read it from the working tree")
		}
		if before != nil && after != nil {
			// A new version may come from Renovate, or from an edit to CUE, and so with no review by update.
			comparison.Warnings = values.lost(ctx, was, is, func(id string) bool { return !maps.Equal(old.pinsOf(id), now.pinsOf(id)) })
		}
		comparisons = append(comparisons, comparison)
		if after != nil {
			rules := policy.Read(ctx, s)
			diags, warnings := rules.Check(ctx, objects)
			o.warn(warnings)
			if diags = slices.Concat(rules.Diagnostics, diags); len(diags) > 0 {
				violations = append(violations, newErrors(diags)...)
			}
		}
	}
	if len(violations) > 0 {
		return comparisons, cmp.Or(ctx.Err(), withinRoot(violations, base.Work))
	}
	return comparisons, ctx.Err()
}

// compileSides compiles a stage of both sides at once. s is the working tree's.
func compileSides(ctx context.Context, old, now *side, s *settings.Settings, stage string) (before, after assemble.Result, err error) {
	compiled := make(chan error)
	go func() {
		read, err := old.read(ctx, stage)
		if err == nil {
			before, err = old.assemble(ctx, read)
		}
		compiled <- inBase(err)
	}()
	after, err = now.assemble(ctx, s)
	err = cmp.Or(err, <-compiled)
	return before, after, err
}

// openSides gives the base the working tree's pins where it has none, so that adding a lock file is no change.
func openSides(base *gitbase.Base, fetcher fetch.Fetcher, path string, o Options) (old, now *side, err error) {
	old, now = &side{options: o, isBase: true}, &side{options: o, path: path}
	old.options.Warn, old.options.Values = nil, nil
	old.options.sources.Root, now.options.sources.Root = base.Files, base.Work
	if old.path, err = base.Path(path); err != nil {
		return nil, nil, err
	}
	for _, file := range o.Values {
		inRevision, err := base.Path(file)
		if err != nil {
			return nil, nil, err
		}
		_, oldErr := os.Lstat(inRevision)
		if oldErr == nil {
			old.options.Values = append(old.options.Values, inRevision)
		} else if o.Warn != nil {
			o.Warn(base.Ref + " has no " + file + ", so that side is rendered without it")
		}
		// A file that only the base has was deleted.
		if _, err := os.Lstat(file); err != nil && oldErr == nil {
			now.options.Values = slices.DeleteFunc(slices.Clone(now.options.Values), func(other string) bool { return other == file })
		}
	}
	if err := cmp.Or(checkStackFiles(path, base.Work), inBase(checkStackFiles(old.path, base.Files))); err != nil {
		return nil, nil, err
	}
	open, isPlain := o.opener(path, old.path)
	nowErr, oldErr := now.open(open, isPlain), old.open(open, isPlain)
	switch isAbsent := func(err error) bool { return errors.Is(err, ErrNoStack) }; {
	case nowErr != nil && (!isAbsent(nowErr) || isAbsent(oldErr)):
		return nil, nil, nowErr
	case oldErr != nil && !isAbsent(oldErr):
		return nil, nil, inBase(oldErr)
	}
	basePins := lockfile.Pins{}
	maps.Copy(basePins, now.pins)
	maps.Copy(basePins, old.pins)
	old.pins = basePins
	old.options.sources.Fetcher = fetcher.With(fetch.Options{Pins: old.pins, Resolve: true, Progress: o.Progress})
	now.options.sources.Fetcher = fetcher.With(fetch.Options{Pins: now.pins, Resolve: isPlain, Progress: o.Progress})
	return old, now, nil
}

// stagesOf lists the stages that either side has, so that one which is new or removed is compared too.
func stagesOf(ctx context.Context, old, now *side, stage string, patterns []string) (stages []string, err error) {
	if len(patterns) == 0 {
		// A stage that neither has is left to the working tree, whose error says so.
		now.hasEveryStage = len(old.stages(ctx, stage)) == 0 || stage == ""
		old.hasEveryStage = now.src == nil
		return []string{stage}, nil
	}
	for _, pattern := range patterns {
		matched := slices.Concat(now.stages(ctx, pattern), old.stages(ctx, pattern))
		if len(matched) == 0 {
			return nil, fmt.Errorf("no stage matches %q", pattern)
		}
		for _, name := range matched {
			if !slices.Contains(stages, name) {
				stages = append(stages, name)
			}
		}
	}
	return stages, nil
}

// keepUnchangedImages trusts git over an image's fingerprint, since a working tree also has ignored files in a build context.
func keepUnchangedImages(ctx context.Context, base *gitbase.Base, before, after *schema.Plan) {
	if before == nil || after == nil {
		return
	}
	for _, r := range after.Resources {
		i := slices.IndexFunc(before.Resources, func(old schema.Resource) bool {
			return old.ID == r.ID && old.Workload != nil && old.Workload.Image != nil
		})
		if i < 0 || r.Workload == nil || r.Workload.Image == nil || r.Workload.Image.Context == "" {
			continue
		}
		was, is := *before.Resources[i].Workload.Image, r.Workload.Image
		was.Fingerprint = is.Fingerprint
		if reflect.DeepEqual(was, *is) && base.IsUnchanged(ctx, userfile.Path(after.Dir, is.Context), userfile.Path(after.Dir, cmp.Or(is.Dockerfile, is.Context))) {
			*before.Resources[i].Workload.Image = was
		}
	}
}

// baseError is an error in the earlier of two revisions.
type baseError struct{ error }

func (e baseError) Unwrap() error { return e.error }

func inBase(err error) error {
	if err == nil {
		return nil
	}
	return baseError{err}
}

// named shows the revision's name in place of the temporary folder.
func (e baseError) named(base *gitbase.Base) error {
	list, ok := errors.AsType[Errors](e.error)
	if errors.Is(e.error, context.Canceled) {
		return e.error
	} else if !ok {
		return fmt.Errorf("in %s: %s", base.Ref, base.WithRef(e.Error()))
	}
	for i := range list {
		list[i].Position.File, list[i].Message = base.WithRef(list[i].Position.File), base.WithRef(list[i].Message)
	}
	return list
}
