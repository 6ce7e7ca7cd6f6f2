package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/repo"
)

const chartValueCount = 100

func (b *bench) sources(ctx context.Context) error {
	size := cmp.Or(b.size, 50)
	if err := b.remoteSources(ctx, size); err != nil {
		return err
	}
	return b.unusedValues(ctx, size)
}

// remoteSources builds each kind of source from a warm cache, and the same files from disk.
func (b *bench) remoteSources(ctx context.Context, size int) error {
	www, err := b.publish(ctx, size)
	if err != nil {
		return err
	}
	git, err := exec.LookPath("git")
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("/git/", &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + www, "GIT_HTTP_EXPORT_ALL=1"}})
	routes.Handle("/", http.FileServer(http.Dir(www)))
	server := httptest.NewServer(routes)
	defer server.Close()

	sources := []struct{ name, remote, local string }{
		{"git", "kind: ManifestSet, git: 'URL/git/apps', ref: main, path: team0", "kind: ManifestSet, path: 'WWW/git/apps/team0'"},
		{"URL", "kind: ManifestSet, url: 'URL/install.yaml'", "kind: ManifestSet, path: 'WWW/install.yaml'"},
		{"chart repository", "kind: HelmChart, repo: 'URL/charts', chart: bench, version: ^1", "kind: HelmChart, chart: 'WWW/chart'"},
	}
	places := strings.NewReplacer("URL", server.URL, "WWW", www)
	var commands []contender
	for _, source := range sources {
		for _, from := range []struct{ name, fields string }{{source.name, source.remote}, {source.name + ", on disk", source.local}} {
			dir, err := b.write(from.name, map[string]string{"alchemy.yaml": stackHeader + "  app: {" + places.Replace(from.fields) + "}\n"})
			if err == nil {
				_, _, err = b.measure(ctx, b.alchemy, "lock", "-f", dir)
			}
			if err != nil {
				return err
			}
			commands = append(commands, contender{from.name, []string{b.alchemy, "build", "-f", dir}, 2 * size})
		}
	}
	server.Close() // A build that is not served from the cache now fails.
	results, err := b.timeInTurns(ctx, fmt.Sprintf("build of %d objects with a warm cache, with five runs a round", 2*size), 5*b.rounds, commands...)
	if err != nil {
		return err
	}
	for _, source := range sources {
		atMost(source.name+", times the files on disk", ratio(results[source.name].time, results[source.name+", on disk"].time), 1.2)
	}
	return nil
}

// publish writes the same objects as a chart, its repository, one file, and a folder in a git repository of ten such folders.
func (b *bench) publish(ctx context.Context, size int) (www string, err error) {
	chart, err := b.write("www/chart", largeChart(size))
	if err != nil {
		return "", err
	}
	stack, err := b.write("published", chartStack(chart, 1))
	if err != nil {
		return "", err
	}
	_, built, err := b.measure(ctx, b.alchemy, "build", "-f", stack)
	if err != nil {
		return "", err
	}
	files := map[string]string{"install.yaml": string(built)}
	for i, object := range strings.Split(string(built), "\n---\n") {
		for team := range 10 {
			files[fmt.Sprintf("git/apps/team%d/object%d.yaml", team, i)] = fmt.Sprintf("# Team %d\n%s\n", team, object)
		}
	}
	if www, err = b.write("www", files); err != nil {
		return "", err
	}
	loaded, err := loader.LoadDir(chart)
	if err != nil {
		return "", err
	}
	charts := filepath.Join(www, "charts")
	if _, err := chartutil.Save(loaded, charts); err != nil {
		return "", err
	}
	index, err := repo.IndexDirectory(charts, "")
	if err == nil {
		err = index.WriteFile(filepath.Join(charts, "index.yaml"), 0o644)
	}
	return www, cmp.Or(err, b.commit(ctx, filepath.Join(www, "git", "apps")))
}

// unusedValues vets a chart whose values are strings, numbers and booleans. Each of them has an effect.
func (b *bench) unusedValues(ctx context.Context, size int) error {
	files, values := largeChart(size), "settings:\n"
	template := templateOf("v1", "ConfigMap", "data:\n")
	for i := range chartValueCount {
		values += fmt.Sprintf("  key%d: %s\n", i, []string{"text", "7", "true"}[i%3])
		if i%3 == 2 {
			template += fmt.Sprintf("  {{- if .Values.settings.key%d }}\n  key%[1]d: enabled\n  {{- end }}\n", i)
		} else {
			template += fmt.Sprintf("  key%d: {{ .Values.settings.key%[1]d | quote }}\n", i)
		}
	}
	files["templates/settings.yaml"] = strings.ReplaceAll(template, "NUMBER", "settings")
	if _, err := b.write("values/chart", files); err != nil {
		return err
	}
	dir, err := b.write("values", map[string]string{
		"alchemy.yaml": stackHeader + "  app: {kind: HelmChart, chart: ./chart, valuesFiles: [values.yaml]}\n", "values.yaml": values,
	})
	if err != nil {
		return err
	}
	build := contender{"build", []string{b.alchemy, "build", "-f", dir}, 2*size + 1}
	vet := contender{name: "vet --unused-values", command: []string{b.alchemy, "vet", "--unused-values", "-f", dir}}
	results, err := b.timeInTurns(ctx, fmt.Sprintf("A chart of %d objects, with %d values", build.objects, chartValueCount), b.rounds, build, vet)
	if err != nil {
		return err
	}
	atMost(vet.name+", in builds", ratio(results[vet.name].time, results[build.name].time), 25)
	return nil
}
