package chart

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// addDependencies adds to b the files that `helm dependency build` would put under charts/.
// One that is there already is used as it is. dir is empty unless the chart is a folder.
func (l loading) addDependencies(ctx context.Context, b *bundle, dir string) error {
	self := b.outline.Name() + " " + b.outline.Metadata.Version
	if slices.Contains(l.within, self) {
		return fmt.Errorf("%s depends on itself", self)
	}
	l.within = append(slices.Clone(l.within), self)
	declaredIn := chartutil.ChartfileName + " of " + self
	if dir != "" {
		declaredIn = l.root.Name(filepath.Join(dir, chartutil.ChartfileName))
	}
	l.fetcher = l.fetcher.In(declaredIn)
	missing := slices.DeleteFunc(slices.Clone(b.outline.Metadata.Dependencies), func(d *helmchart.Dependency) bool {
		return slices.ContainsFunc(b.outline.Dependencies(), func(c *helmchart.Chart) bool { return c.Name() == d.Name })
	})
	bundles, errs := make([]*bundle, len(missing)), make([]error, len(missing))
	var group sync.WaitGroup
	for i, dependency := range missing {
		group.Go(func() { bundles[i], errs[i] = l.dependency(ctx, dependency, b.outline.Lock, dir) })
	}
	group.Wait()
	added := map[string]bool{}
	for i, dependency := range missing {
		loaded := bundles[i]
		if errs[i] != nil {
			return fmt.Errorf("the dependency %s of %s: %w", dependency.Name, b.outline.Name(), errs[i])
		}
		// One chart may be listed under several aliases.
		prefix := "charts/" + dependency.Name + "-" + loaded.outline.Metadata.Version + "/"
		if added[prefix] {
			continue
		}
		added[prefix] = true
		for _, file := range loaded.files {
			b.files = append(b.files, schema.File{Name: prefix + file.Name, Data: file.Data})
		}
	}
	return nil
}

func (l loading) dependency(ctx context.Context, d *helmchart.Dependency, lock *helmchart.Lock, dir string) (*bundle, error) {
	loaded, err := l.locate(ctx, d, lock, dir)
	if err != nil {
		return nil, err
	}
	// Helm would render any other chart too, but without its alias and its condition.
	if found := loaded.outline.Metadata; found.Name != d.Name || !satisfies(found.Version, d.Version) {
		return nil, fmt.Errorf("Chart.yaml asks for %s %s, but found %s %s", d.Name, d.Version, found.Name, found.Version) //nolint:staticcheck // a file's name
	}
	return loaded, nil
}

func (l loading) locate(ctx context.Context, d *helmchart.Dependency, lock *helmchart.Lock, dir string) (*bundle, error) {
	path, isLocal := strings.CutPrefix(d.Repository, "file://")
	switch {
	case d.Repository == "" || isLocal && dir == "":
		return nil, errors.New("found in Chart.yaml, but missing in charts/ directory")
	case isLocal:
		return l.local(ctx, userfile.Path(dir, path))
	}
	repository, err := repositoryAddress(d.Repository)
	if err != nil {
		return nil, err
	}
	r := remote{repository: repository, name: d.Name, version: d.Version}
	if lock != nil {
		if r.version, err = lockedVersion(r, lock); err != nil {
			return nil, err
		}
	}
	loaded, err := l.remote(ctx, r)
	if stale, ok := errors.AsType[staleIndex](err); ok {
		return nil, fmt.Errorf("cannot fetch %s: %s: if you trust the archive, put it in the chart's charts folder", r.source(), stale.digests())
	}
	return loaded, err
}

func lockedVersion(r remote, lock *helmchart.Lock) (string, error) {
	for _, locked := range lock.Dependencies {
		if locked != nil && locked.Name == r.name && satisfies(locked.Version, r.version) {
			return locked.Version, nil
		}
	}
	return "", fmt.Errorf("Chart.lock has no version of it that fits %q: run `helm dependency update`", r.version) //nolint:staticcheck // a file's name
}
