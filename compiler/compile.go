// Package compiler turns a stack, written in YAML, JSON or CUE, into a plan. It knows no cluster.
//
// CUE, charts and kustomizations are evaluated in worker processes, which can be killed at a limit on time or memory. A worker is
// the host program itself, started again with ALCHEMY_WORKER set. Package initialization takes it over, so its main
// never runs, but the init functions of other packages may.
package compiler

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/assemble"
	"github.com/alchemy/alchemy/compiler/internal/builtin"
	"github.com/alchemy/alchemy/compiler/internal/check"
	"github.com/alchemy/alchemy/compiler/internal/layout"
	"github.com/alchemy/alchemy/compiler/internal/policy"
	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/schema"
)

// Options says how a stack is compiled.
type Options struct {
	// Stage is the stage's name. Empty means "default".
	Stage string
	// Set overrides params, each as name=value.
	Set []string
	// KubeVersion is the release that charts are rendered for and objects are
	// checked against. Empty means the client libraries'.
	KubeVersion string
	// APIVersions are added to what charts are told that the cluster serves, as by `helm template --api-versions`.
	APIVersions []string
	// Only limits Objects, Images, Export and Diff to these resources, by id or by glob, and what they depend on.
	Only []string
	// Plain lets the path of Vet and Diff be a kustomization, manifests or a chart, with no stack file. Values are that chart's values files.
	Plain  bool
	Values []string
	// CRDs are files or folders with CRDs that the stack does not declare, for Vet to check its custom resources against.
	CRDs []string
	// UnusedValues has Vet also report each chart value that affects no object.
	UnusedValues bool
	// SkipPolicies leaves the stack's policies out, unchecked, for a plan that will not be applied.
	SkipPolicies bool
	// AllowGenerated lets a kustomization's helmCharts generate a Secret's data, for a plan that will not be applied.
	AllowGenerated bool
	// Progress and Warn may be nil, and may be called from several goroutines.
	Progress, Warn func(string)

	sources builtin.Sources
}

// ErrNoStack means that a path names neither a file nor a folder with a stack.
var ErrNoStack = source.ErrNoStack

func (o Options) rendering() layout.Options {
	return layout.Options{KubeVersion: o.KubeVersion, APIVersions: o.APIVersions, Warn: o.Warn}
}

func (o Options) warn(warnings []tree.Diagnostic) {
	for _, w := range tree.Distinct(warnings) {
		if o.Warn != nil {
			o.Warn(fmt.Sprintf("%s: %s: %s", w.At, w.Path, strings.ReplaceAll(w.Message, "\n", "; ")))
		}
	}
}

// Compile reads the stack at path, a file or a folder, and returns its plan.
// It renders charts only for the stack's policies. Errors in the stack come back as Errors.
func Compile(ctx context.Context, path string, o Options) (*schema.Plan, error) {
	src, err := source.Open(path)
	if err != nil {
		return nil, exported(err)
	}
	if o, _, err = o.withLockFile(path, src, fetch.Options{}); err != nil {
		return nil, err
	}
	defer o.sources.Fetcher.Close()
	return compile(ctx, src, o)
}

func compile(ctx context.Context, src *source.Source, o Options) (*schema.Plan, error) {
	s, err := settings.Read(ctx, src, settings.Stage{Name: o.Stage}, o.Set)
	if err != nil {
		return nil, exported(err)
	}
	result := assemble.Plan(ctx, s, o.assembly(s, false))
	o.warn(result.Warnings)
	if err := failure(ctx, result.Diagnostics); err != nil {
		return nil, err
	}
	if !o.SkipPolicies {
		if err := addPolicies(ctx, s, result.Plan, o); err != nil {
			return nil, err
		}
	}
	return result.Plan, nil
}

// ReadPlan is schema.ReadPlan for a plan that will be applied: it also sets the plan's CheckPolicies.
func ReadPlan(data []byte) (*schema.Plan, error) {
	plan, err := schema.ReadPlan(data)
	if err == nil && len(plan.Policies) > 0 {
		plan.CheckPolicies = policy.Checker(plan.Policies)
	}
	return plan, err
}

// addPolicies puts the stack's policies in the plan, and checks the objects that are known offline.
func addPolicies(ctx context.Context, s *settings.Settings, plan *schema.Plan, o Options) error {
	rules := policy.Read(ctx, s)
	o.warn(rules.UnknownExemptions(plan))
	if len(rules.Diagnostics) > 0 || len(rules.Policies) == 0 {
		return failure(ctx, rules.Diagnostics)
	}
	plan.Version, plan.Policies, plan.CheckPolicies = schema.PlanVersion, rules.Policies, policy.Checker(rules.Policies)
	apis, err := check.APIs(o.KubeVersion)
	if err != nil {
		return err
	}
	// A chart that fails here may only need a cluster. The render that is applied reports errors and warnings.
	l, err := layout.New(ctx, plan, layout.Options{KubeVersion: o.KubeVersion, APIs: apis, APIVersions: o.APIVersions})
	if err != nil {
		return exported(err)
	}
	diags, warnings := rules.Check(ctx, l.All(plan))
	o.warn(warnings)
	return failure(ctx, diags)
}

// Policies returns a check of the stack's policies that works even if its resources do not compile.
// It is for the hooks of a destroy or a test, and reads nothing until there is one to check.
func Policies(path string, o Options) schema.PolicyCheck {
	return func(ctx context.Context, subjects []schema.PolicySubject) ([]schema.Violation, error) {
		src, err := source.Open(path)
		if err != nil {
			return nil, exported(err)
		}
		s, err := settings.Read(ctx, src.ForSettings(), settings.Stage{Name: o.Stage}, o.Set)
		if err != nil {
			return nil, exported(err)
		}
		rules := policy.Read(ctx, s)
		if len(rules.Diagnostics) > 0 || len(rules.Policies) == 0 {
			return nil, failure(ctx, rules.Diagnostics)
		}
		return policy.Checker(rules.Policies)(ctx, subjects)
	}
}

// Locate returns the stack's name, its stage and where its state is, even if its resources do not compile.
func Locate(ctx context.Context, path string, o Options) (schema.Stack, error) {
	src, err := source.Open(path)
	if err != nil {
		return schema.Stack{}, exported(err)
	}
	s, err := settings.Read(ctx, src.ForSettings(), settings.Stage{Name: o.Stage}, o.Set)
	if err != nil {
		return schema.Stack{}, exported(err)
	}
	// An included file holds no setting, and a param that it would have given is missed where it is used.
	isHarmless := func(f tree.Diagnostic) bool {
		return inResources(f) || s.Files.IsIncluded(f.At.File) && !slices.Contains(f.Path, "params") || len(f.Path) > 0 && f.Path[0] == "include"
	}
	if diags := slices.DeleteFunc(s.Diagnostics, isHarmless); len(diags) > 0 {
		return schema.Stack{}, newErrors(diags)
	}
	resources := s.Root.Get("resources").Entries()
	s.Stack.Retained, s.Stack.Protected = s.Marked(resources, "retain"), s.Marked(resources, "protect")
	return s.Stack, nil
}

func inResources(f tree.Diagnostic) bool {
	path := f.Path
	if len(path) > 2 && path[0] == "stages" {
		path = path[2:]
	}
	return len(path) > 0 && (path[0] == "resources" || path[0] == "outputs")
}
