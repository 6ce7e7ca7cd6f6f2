package compiler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/alchemy/alchemy/compiler/internal/assemble"
	"github.com/alchemy/alchemy/compiler/internal/check"
	"github.com/alchemy/alchemy/compiler/internal/layout"
	"github.com/alchemy/alchemy/compiler/internal/policy"
	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/trace"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/kustomize"
	"github.com/alchemy/alchemy/internal/source/limit"
	"github.com/alchemy/alchemy/schema"
)

// Vet checks the stack at path and its objects, in every stage
// unless o.Stage names one. The notes say what could not be checked.
func Vet(ctx context.Context, path string, o Options) (notes []string, err error) {
	ctx = limit.GivingUp(ctx)
	open, isPlain := o.opener(path)
	src, err := open(path, o.Values)
	if err != nil {
		return nil, exported(err)
	}
	stages := []settings.Stage{{Name: o.Stage}}
	if o.Stage == "" {
		declared, err := settings.ReadStages(ctx, src)
		if err != nil {
			return nil, exported(err)
		}
		// With no stage to run, the one that is tried says so.
		if every := declared.Every(); len(every) > 0 {
			stages = every
		}
	}
	apis, err := check.APIs(o.KubeVersion)
	if err != nil {
		return nil, exported(err)
	}
	if isPlain {
		o.sources.Fetcher = fetch.New(fetch.Options{Resolve: true, Progress: o.Progress})
	} else if o, _, err = o.withLockFile(path, src, fetch.Options{}); err != nil {
		return nil, err
	}
	defer o.sources.Fetcher.Close()
	crds, err := readCRDs(ctx, o.CRDs, o.sources.Fetcher)
	if err != nil {
		return nil, err
	}
	o.Warn, o.AllowGenerated = eachOnce(o.Warn), true
	o.sources.Deprecated = func(at schema.Position, message string) { o.Warn(at.File + ": " + message) }
	var diags []tree.Diagnostic
	values := valueEffects{env: chart.Environment{KubeVersion: o.KubeVersion, APIs: slices.Concat(apis, o.APIVersions)}}
	shownBy := map[tree.DiagnosticKey][]string{}
	for _, st := range stages {
		s, err := settings.Read(ctx, src, st, o.Set)
		if err != nil {
			return nil, exported(err)
		}
		found, more, err := vetStage(ctx, s, o, apis, crds, &values)
		if err != nil {
			return nil, exported(err)
		}
		for _, f := range tree.Distinct(found) {
			key := f.Key()
			diags, shownBy[key] = append(diags, f), append(shownBy[key], cmp.Or(st.Key, st.Name))
		}
		notes = append(notes, more...)
	}
	for i, f := range diags {
		if names := shownBy[f.Key()]; len(names) < len(stages) {
			diags[i].Message = inStages(f.Message, names)
		}
	}
	diags = append(diags, values.unusedEverywhere()...)
	if isPlain {
		notes = append(notes, unpinnedNotes(o.sources.Fetcher.Uses(), nil)...)
	}
	slices.Sort(notes)
	return slices.Compact(notes), failure(ctx, diags)
}

func readCRDs(ctx context.Context, paths []string, fetcher fetch.Fetcher) ([]schema.Object, error) {
	var crds []schema.Object
	for _, path := range paths {
		objects, err := kustomize.Options{Fetcher: fetcher}.Reader(ctx).Read(path)
		if err != nil {
			return nil, fmt.Errorf("--crds: %w", err)
		}
		if objects = slices.DeleteFunc(objects, func(o schema.Object) bool { return object.Defined(o.Body) == nil }); len(objects) == 0 {
			return nil, fmt.Errorf("--crds: %s has no CustomResourceDefinition", path)
		}
		crds = append(crds, objects...)
	}
	return crds, nil
}

func inStages(message string, names []string) string {
	if len(names) == 1 {
		return "in stage " + names[0] + ": " + message
	}
	return "in stages " + strings.Join(names, ", ") + ": " + message
}

// eachOnce drops the warnings that another stage has given already.
func eachOnce(warn func(string)) func(string) {
	var given sync.Map
	return func(warning string) {
		if _, again := given.LoadOrStore(warning, true); !again && warn != nil {
			warn(warning)
		}
	}
}

// vetStage checks the objects of the resources that compile, whatever is wrong with the rest.
func vetStage(ctx context.Context, s *settings.Settings, o Options, apis []string, crds []schema.Object, values *valueEffects) (diags []tree.Diagnostic, notes []string, err error) {
	result := assemble.Plan(ctx, s, o.assembly(s, true))
	o.warn(result.Warnings)
	l, err := layout.New(ctx, result.Plan, layout.Options{KubeVersion: o.KubeVersion, APIs: apis, APIVersions: o.APIVersions, Warn: o.Warn})
	if err != nil {
		return nil, nil, err
	}
	t, diags := trace.New(result), result.Diagnostics
	for _, f := range l.Diagnostics {
		diags = append(diags, t.ValuesDiagnostic(f))
	}
	if o.UnusedValues {
		values.addStage(ctx, result)
	}
	all := l.All(result.Plan)
	rules := policy.Read(ctx, s)
	broken, warnings := rules.Check(ctx, all)
	diags = slices.Concat(diags, rules.Diagnostics, broken)
	o.warn(append(rules.UnknownExemptions(result.Plan), warnings...))
	objects := make([]schema.Object, len(all))
	for i, m := range all {
		objects[i] = m.Object
	}
	problems, notes, err := check.Objects(objects, o.KubeVersion, crds...)
	for _, p := range problems {
		if m := all[p.Object]; !m.IsRenderedLate(p.Path) {
			diags = append(diags, t.ObjectDiagnostic(m, p))
		}
	}
	return append(diags, checkExisting(result.Plan, o)...), append(notes, result.Notes...), err
}

// checkExisting reports each Existing whose kind Kubernetes does not have. An apply would wait for it in vain.
func checkExisting(plan *schema.Plan, o Options) (diags []tree.Diagnostic) {
	for _, r := range plan.Resources {
		if r.Existing == nil {
			continue
		}
		typeOnly := schema.Object{Body: map[string]any{"apiVersion": r.Existing.APIVersion, "kind": r.Existing.Kind}}
		problems, _, _ := check.Objects([]schema.Object{typeOnly}, o.KubeVersion) // the caller reports a bad version
		for _, p := range problems {
			if len(p.Path) == 1 && typeOnly.Body[p.Path[0]] != nil {
				diags = append(diags, tree.Diagnostic{At: r.Source, Path: tree.Path{"resources", r.ID, "object", p.Path[0]}, Message: p.Message})
			}
		}
	}
	return diags
}
