package compiler

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/assemble"
	"github.com/alchemy/alchemy/compiler/internal/digest"
	"github.com/alchemy/alchemy/compiler/internal/effect"
	"github.com/alchemy/alchemy/compiler/internal/trace"
	"github.com/alchemy/alchemy/schema"
)

// release is a chart with the user's values: a HelmChart, or an entry of a kustomization's helmCharts.
type release struct {
	schema.Resource
	// entry tells a kustomization's charts apart.
	entry string
	// place is where a value is written.
	place func(effect.Path) schema.Position
}

func releasesOf(stage assemble.Result) (releases []release) {
	tracer := trace.New(stage)
	for _, r := range stage.Plan.Resources {
		if r.Chart != nil {
			releases = append(releases, release{r, "", func(path effect.Path) schema.Position { return tracer.ValueKey(r.ID, path) }})
		}
		for _, c := range stage.Inflated[r.ID] {
			entry := c.Name + " " + c.Namespace + "/" + c.Chart.ReleaseName
			releases = append(releases, release{
				schema.Resource{ID: r.ID, Namespace: c.Namespace, Chart: &c.Chart, Fingerprint: r.Fingerprint + digest.Of([]any{entry, c.Chart.Values})},
				entry, func(effect.Path) schema.Position { return schema.Position{File: c.At.File} },
			})
		}
	}
	slices.SortStableFunc(releases, func(a, b release) int {
		return cmp.Or(cmp.Compare(a.entry, b.entry), cmp.Compare(a.Fingerprint, b.Fingerprint))
	})
	return releases
}

// lost lists, by resource, the values that had an effect on a stage's old chart and have none on its new one.
// It tests the resources that isUpdated accepts.
func (v *valueEffects) lost(ctx context.Context, before, after assemble.Result, isUpdated func(id string) bool) map[string][]string {
	lost, earlier := map[string][]string{}, releasesOf(before)
	for _, r := range releasesOf(after) {
		i := slices.IndexFunc(earlier, func(old release) bool { return old.ID == r.ID && old.entry == r.entry })
		if i < 0 || !isUpdated(r.ID) || reflect.DeepEqual(r.Chart.Files, earlier[i].Chart.Files) {
			continue
		}
		for _, message := range v.lostBy(ctx, earlier[i].Chart, r) {
			if !slices.Contains(lost[r.ID], message) {
				lost[r.ID] = append(lost[r.ID], message)
			}
		}
	}
	return lost
}

func (v *valueEffects) lostBy(ctx context.Context, earlier *schema.Chart, r release) (messages []string) {
	// The old chart gets the new values, so that a feature which the user has just switched off is not blamed on the chart.
	old := r.Resource
	old.Chart = new(*r.Chart)
	old.Chart.Files = earlier.Files
	now, all := v.all(ctx, &r.Resource), effect.Leaves(r.Chart.Values)
	added := without(all, effect.Leaves(earlier.Values))
	suspects := without(now.unused, added)
	then, err := v.test(ctx, &old, suspects)
	if err != nil || now.chart == nil {
		return nil
	}
	for _, path := range without(suspects, then.unused) {
		messages = append(messages, fmt.Sprintf("the value %s (%s) no longer has any effect: %s", path, r.place(path), adviceFor(now.chart, path)))
	}
	lists := now.chart.ListsWithUnusedItems(ctx, without(all, slices.Concat(added, suspects)))
	for _, path := range then.chart.ListsWithUsedItems(ctx, lists) {
		messages = append(messages, fmt.Sprintf("the items of %s (%s) no longer have any effect: the chart at most tests whether it is set", path, r.place(path)))
	}
	return messages
}

func without(paths, dropped []effect.Path) []effect.Path {
	return slices.DeleteFunc(slices.Clone(paths), func(path effect.Path) bool { return containsPath(dropped, path) })
}
