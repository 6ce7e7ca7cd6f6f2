package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/schema"
)

// renderer renders a release's chart as Helm did.
type renderer struct {
	chart    *schema.Chart
	env      chart.Environment
	deployed *chart.Deployed
}

// bodies are a release's objects and hooks.
type bodies map[object.Key]map[string]any

func (b bodies) add(body map[string]any) {
	key := object.KeyOf(body)
	key.Name = cmp.Or(object.Field[string](body, "metadata", "generateName"), key.Name)
	b[key] = body
}

// render is repeatable. vary changes every generated value, and the time.
func (r renderer) render(ctx context.Context, values map[string]any, vary bool) (bodies, error) {
	if r.env.Funcs = chart.Repeatable(); vary {
		r.env.Funcs.VaryPasswords, r.env.Funcs.VaryRenewed = true, true
		r.env.Funcs.Now = r.env.Funcs.Now.AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second)
	}
	rendered, err := chart.Render(ctx, r.chart, values, r.env, nil)
	if err != nil {
		return nil, err
	}
	all := bodies{}
	for _, o := range rendered.Objects {
		all.add(o.Body)
	}
	for _, body := range rendered.OtherHooks {
		all.add(body)
	}
	return all, nil
}

// recorded is what Helm rendered.
func (r renderer) recorded() bodies {
	all := bodies{}
	for _, o := range r.deployed.Objects(true) {
		all.add(o.Body)
	}
	return all
}

// prove lists how the render differs from Helm's record. The record does not say whether a number came from --set,
// or what a lookup found, so each possibility is tried. It returns the values that come closest.
func (r renderer) prove(ctx context.Context, values map[string]any) (best map[string]any, differences []string, err error) {
	large := map[string]string{}
	for path, leaf := range fields.Leaves(values) {
		if printsAsFloat(leaf) {
			large[path] = fmt.Sprint(leaf)
		}
	}
	closest := func(values map[string]any) ([]string, error) {
		found, err := r.differences(ctx, values)
		if len(found) > 0 || err != nil {
			offline := r
			offline.env.Lookup = nil
			if other, otherErr := offline.differences(ctx, values); otherErr == nil && (err != nil || len(other) < len(found)) {
				return other, nil
			}
		}
		return found, err
	}
	differences, err = closest(values)
	for _, path := range slices.Sorted(maps.Keys(large)) {
		if len(differences) == 0 {
			break
		}
		quoted := withLeaves(values, map[string]string{path: large[path]})
		if fewer, err := closest(quoted); err == nil && len(fewer) < len(differences) {
			values, differences = quoted, fewer
		}
	}
	return values, differences, err
}

// differences leaves out generated values and timestamps.
func (r renderer) differences(ctx context.Context, values map[string]any) (lines []string, err error) {
	ours, err := r.render(ctx, values, false)
	if err != nil {
		return nil, err
	}
	varied, err := r.render(ctx, values, true)
	if err != nil {
		return nil, err
	}
	theirs := r.recorded()
	// An object with a generated name accounts for one of its kind in the record.
	renamed := map[string]int{}
	for key, body := range ours {
		switch {
		case varied[key] == nil:
			renamed[key.Kind]++
		case theirs[key] == nil:
			lines = append(lines, fmt.Sprintf("%s is not in Helm's record", key))
		default:
			generated := fields.Compare(body, varied[key])
			for _, d := range fields.Compare(theirs[key], body) {
				if !slices.ContainsFunc(generated, func(g fields.Difference) bool { return fields.Under(d.Path, g.Path) }) {
					lines = append(lines, describe(key, d))
				}
			}
		}
	}
	for key := range theirs {
		if ours[key] != nil {
			continue
		}
		if renamed[key.Kind]--; renamed[key.Kind] < 0 {
			lines = append(lines, fmt.Sprintf("%s is only in Helm's record", key))
		}
	}
	slices.Sort(lines)
	return lines, nil
}

func describe(key object.Key, d fields.Difference) string {
	if key.Is(object.Secret) {
		return fmt.Sprintf("%s: %s differs", key, d.Path)
	}
	show := func(value any) string {
		if value == nil {
			return "nothing"
		}
		text, _ := json.Marshal(value) // it was decoded from JSON
		return string(text)
	}
	return fmt.Sprintf("%s: %s: Helm recorded %s, the chart renders %s", key, d.Path, show(d.Before), show(d.After))
}

// outdatedCRD names a CRD of the chart's crds folder that an apply would create or change. Helm never upgrades those.
func (r renderer) outdatedCRD(ctx context.Context, values map[string]any) (string, error) {
	if !slices.ContainsFunc(r.chart.Files, func(f schema.File) bool {
		return strings.Contains("/"+f.Name, "/crds/") || strings.HasSuffix(f.Name, ".tgz")
	}) {
		return "", nil
	}
	templates, err := r.render(ctx, values, false)
	if err != nil {
		return "", err
	}
	withCRDs := *r.chart
	withCRDs.IncludeCRDs, r.chart = true, &withCRDs
	all, err := r.render(ctx, values, false)
	if err != nil {
		return "", err
	}
	for _, key := range slices.SortedFunc(maps.Keys(all), object.Key.Compare) {
		if templates[key] != nil || !key.Is(object.CRD) {
			continue
		}
		live, err := r.env.Lookup(object.Field[string](all[key], "apiVersion"), key.Kind, "", key.Name)
		if err != nil {
			return "", err
		}
		// The server adds defaults, and drops empty values.
		changes := func(d fields.Difference) bool {
			return d.After != nil && (d.Before != nil || !slices.Contains([]string{"", "false", "[]", "map[]"}, fmt.Sprint(d.After)))
		}
		if slices.ContainsFunc(fields.Compare(live, all[key]), changes) {
			return key.Name, nil
		}
	}
	return "", nil
}

func hide(text string, credentials map[string]string) string {
	var masker mask.Masker
	for _, value := range credentials {
		masker.Add(value)
	}
	return masker.Text(text)
}
