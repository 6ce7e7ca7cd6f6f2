package builtin

import (
	"cmp"
	"context"
	"fmt"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

func expandChart(ctx context.Context, r *resource) {
	name, release, namespace := r.spec.Get("chart"), r.spec.Get("releaseName"), r.spec.Get("namespace")
	from := chart.Source{
		Dir: r.dir, Chart: name.Text, Repo: r.spec.Get("repo").String(),
		Version: r.spec.Get("version").String(), Digest: r.spec.Get("digest").String(),
	}
	files, version, err := chart.Load(ctx, from, r.progress)
	if err != nil {
		r.fail(name, err)
	}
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

// chartValues is a draft of the values files with the inline values over them.
func (r *resource) chartValues(edit chart.Edit) fields {
	var files []string
	for _, file := range r.spec.Get("valuesFiles").Elements() {
		files = append(files, userfile.Path(r.dir, file.Text))
	}
	inline, _ := tree.Plain(r.spec.Get("values"), keepLate).(fields)
	values, err := chart.Values(files, inline, edit)
	if err != nil {
		r.fail(cmp.Or(r.spec.Get("valuesFiles"), r.id), err)
	}
	return values
}
