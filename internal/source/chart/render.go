// Package chart loads Helm charts and renders them with the Helm library.
package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/alchemy/alchemy/internal/source/chart/funcs"
	"github.com/alchemy/alchemy/internal/source/limit"
	"github.com/alchemy/alchemy/schema"
)

// Release is a rendered chart. Its text may quote values, so it needs masking.
type Release struct {
	// Objects has the CRDs of the crds folders first, and the hooks of both install and upgrade.
	Objects  []Object
	Notes    string
	Warnings []string
	// DeleteHooks has "Kind name" of each hook that Helm would run at uninstall.
	DeleteHooks []string
	// OtherHooks are the hooks of the events that were not asked for, unpatched.
	OtherHooks []map[string]any
	// Usage and TestedAPIs say what the render depended on, besides its values and lookups.
	Usage      funcs.Usage
	TestedAPIs []string
}

// Object is one object of a release, with its namespace as rendered. Its Source names the template.
type Object struct {
	schema.Object
	Hook *Hook
	// InCRDsFolder means that it comes from a crds folder, and not from a template.
	InCRDsFolder bool
}

// Render renders c with values in place of c.Values, and lays its patches over
// the result. It changes neither, never logs, and is safe to call in parallel.
// cache may be nil.
func Render(ctx context.Context, c *schema.Chart, values map[string]any, env Environment, cache *CRDCache) (*Release, error) {
	cache = cmp.Or(cache, new(CRDCache))
	if err := chartutil.ValidateReleaseName(c.ReleaseName); err != nil {
		return nil, fmt.Errorf("the release name %q must be at most 53 lower-case letters, digits, '-' or '.': set releaseName", c.ReleaseName)
	}
	input := engineInput{
		ReleaseName: c.ReleaseName, Values: values, Integers: c.Integers, Unfilled: unfilledIn(c),
		Env: env, CanLookup: env.Lookup != nil, IncludeCRDs: c.IncludeCRDs,
	}
	input.setFiles(c.Files)
	caller := newAnswerer(c.Files, env, cache, env.IsUpgrade)
	out, err := engineJob.Run(ctx, input, caller.answer)
	if caller.guessedWrong() {
		caller = newAnswerer(c.Files, env, cache, false)
		out, err = engineJob.Run(ctx, input, caller.answer)
	}
	if errors.Is(err, limit.ErrExceeded) {
		return nil, fmt.Errorf("rendering the chart %w", err)
	} else if err != nil {
		return nil, err
	}
	crds, crdErr := caller.crds()
	templates, err := templateDocuments(out.Templates)
	if err := cmp.Or(crdErr, err); err != nil {
		return nil, err
	}
	release := &Release{Notes: out.Notes, Warnings: out.Warnings, Usage: out.Usage, TestedAPIs: out.TestedAPIs}
	if err := release.fill(c, env, release.oneCopyOfEach(crds, out.CRDOrder), templates); err != nil {
		return nil, err
	}
	slices.Sort(release.Warnings)
	release.Warnings = slices.Compact(release.Warnings)
	return release, nil
}

// inChart keeps only the text of an error, since a position in a chart is no path on the user's disk.
func inChart(prefix string, err error) error { return errors.New(prefix + err.Error()) }
