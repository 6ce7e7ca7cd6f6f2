package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Source is a HelmChart's chart, repo, version and digest as written.
type Source struct {
	Chart, Repo, Version, Digest string
	// Dir is where a relative path starts, and Root bounds the files that a local chart may read.
	Dir  string
	Root userfile.Root
}

// IsPath reports whether the chart is a folder or an archive on the disk.
func (s Source) IsPath() bool {
	return strings.HasPrefix(s.Chart, ".") || strings.HasPrefix(s.Chart, "/") || filepath.IsAbs(s.Chart)
}

// Load returns the files of a chart and of its dependencies, sorted by name, and the chart's version.
// It is safe to call in parallel.
func Load(ctx context.Context, s Source, fetcher fetch.Fetcher) (files []schema.File, version string, err error) {
	l := loading{fetcher: fetcher, root: s.Root, budget: new(budget)}
	loaded, err := l.source(ctx, s)
	// Past a limit, the path through the dependencies would only bury the cause.
	if err = cmp.Or(l.budget.check(), err); err != nil {
		return nil, "", err
	}
	slices.SortStableFunc(loaded.files, func(a, b schema.File) int { return strings.Compare(a.Name, b.Name) })
	return loaded.files, loaded.outline.Metadata.Version, nil
}

// loading is one call of Load.
type loading struct {
	fetcher fetch.Fetcher
	root    userfile.Root
	budget  *budget
	// within has the charts whose dependencies are being loaded, outermost first.
	within []string
}

// bundle is a chart's files, and what they say of its name, version and dependencies.
type bundle struct {
	files   []schema.File
	outline *helmchart.Chart
}

func (l loading) source(ctx context.Context, s Source) (*bundle, error) {
	if !s.IsPath() {
		r, err := remoteOf(s)
		if err != nil {
			return nil, err
		}
		return l.remote(ctx, r)
	}
	if s.Repo != "" {
		return nil, fmt.Errorf("the chart %s is a path, so it takes no repo", s.Chart)
	}
	if s.Digest != "" {
		return nil, fmt.Errorf("the chart %s is a path, so it takes no digest", s.Chart)
	}
	loaded, err := l.local(ctx, userfile.Path(s.Dir, s.Chart))
	if err == nil && s.Version != "" && !satisfies(loaded.outline.Metadata.Version, s.Version) {
		return nil, fmt.Errorf("the chart %s has version %s, not %s", s.Chart, loaded.outline.Metadata.Version, s.Version)
	}
	return loaded, err
}

func (l loading) local(ctx context.Context, name string) (*bundle, error) {
	if err := l.root.Check(name); err != nil {
		return nil, err
	}
	info, err := os.Stat(name)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no chart at %s", l.root.Name(name))
	} else if err != nil {
		return nil, err
	}
	var loaded *bundle
	var dir string
	if info.IsDir() {
		dir = name
		loaded, err = readFolder(dir, l.root, l.budget)
	} else {
		loaded, err = readArchiveFile(name, l.budget)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load the chart %s: %w", l.root.Name(name), err)
	}
	return loaded, l.addDependencies(ctx, loaded, dir)
}

func (l loading) remote(ctx context.Context, r remote) (*bundle, error) {
	archive, err := r.fetch(ctx, l.fetcher)
	if err != nil {
		return nil, err
	}
	loaded, err := readArchive(archive, l.budget)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.source(), err)
	}
	return loaded, l.addDependencies(ctx, loaded, "")
}

// newBundle leaves the values, which are most of the work, to Render.
func newBundle(files []schema.File) (*bundle, error) {
	b := &bundle{files: files}
	_, err := callHelm(func() (err error) {
		b.outline, err = assemble(files, func(name string) bool { return path.Base(name) != chartutil.ValuesfileName })
		return err
	})
	return b, err
}
