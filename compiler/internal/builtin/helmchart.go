package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

func expandChart(ctx context.Context, r *resource) {
	release, namespace := r.spec.Get("releaseName"), r.spec.Get("namespace")
	files, version := r.loadChart(ctx)
	c := &schema.Chart{
		Files: files, ReleaseName: release.Text, Patches: r.patches(),
		IncludeCRDs: r.spec.Get("includeCrds").True(), Hooks: r.spec.Get("hooks").True(),
	}
	if r.spec.Get("hooks").String() == "wait" {
		c.Hooks, c.AwaitHooks, r.meaning = true, true, append(r.meaning, "hooks: wait")
	}
	encrypted := r.encrypted()
	if values := r.chartValues(encrypted.Values); len(values) > 0 {
		lateValues := encrypted.Extract(values)
		c.Values, c.LateValues = r.bodyOf(values)
		if len(lateValues) > 0 {
			c.LateValues, r.meaning = append(c.LateValues, lateValues...), append(r.meaning, lateValuesMeaning(lateValues))
		}
	}
	r.plan.Encrypted = encrypted.Files
	r.meaning = append(r.meaning, c.Files, c.IncludeCRDs, c.Hooks)
	r.meaning = append(r.meaning, patchesMeaning(c.Patches)...)
	if r.spec.Get("createNamespace").True() {
		r.add(fields{"apiVersion": "v1", "kind": "Namespace", "metadata": fields{"name": namespace}})
	}
	r.plan.Chart, r.plan.Identity = c, fmt.Sprintf("release %s/%s", namespace.Text, release.Text)
	r.outputs = map[string]*tree.Node{"releaseName": release, "namespace": namespace, "chartVersion": r.text(version)}
}

// loadChart reports its own errors.
func (r *resource) loadChart(ctx context.Context) (files []schema.File, version string) {
	from := chart.Source{Chart: r.raisedText("chart"), Repo: r.spec.Get("repo").String(), Version: r.raisedText("version"), Digest: r.spec.Get("digest").String()}
	var ok bool
	if from.Dir, from.Root, ok = r.folder(ctx, "repo", "digest"); !ok {
		return nil, ""
	}
	if from.Root.Remote != "" {
		from.Chart = userfile.Path(from.Dir, from.Chart)
	}
	files, version, err := chart.Load(ctx, from, r.fetcher())
	if err != nil {
		r.fail(r.spec.Get("chart"), err)
	}
	return files, version
}

// ValuesFiles lists the paths of a HelmChart's values files, less the optional ones that are missing. dir is the stack's folder.
func ValuesFiles(dir string, spec *tree.Node) (paths []string) {
	for _, entry := range spec.Get("valuesFiles").Elements() {
		path := userfile.Path(dir, cmp.Or(entry.Get("path"), entry).Text)
		// A link that leads nowhere is not a missing file, but a mistake.
		if _, err := os.Lstat(path); !entry.Get("optional").True() || !errors.Is(err, fs.ErrNotExist) {
			paths = append(paths, path)
		}
	}
	return paths
}

// chartValues is a draft of the values files with the inline values over them.
func (r *resource) chartValues(edit chart.Edit) fields {
	inline, _ := tree.Plain(r.spec.Get("values"), keepLate).(fields)
	values, err := chart.Values(ValuesFiles(r.dir, r.spec), inline, edit)
	if err != nil {
		r.fail(cmp.Or(r.spec.Get("valuesFiles"), r.id), err)
	}
	return values
}
