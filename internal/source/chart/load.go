package chart

import (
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

	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Source is a HelmChart's chart, repo, version and digest as written. Dir is the stack's folder.
type Source struct{ Dir, Chart, Repo, Version, Digest string }

// Load returns the files of a chart and of its dependencies, sorted by name, and the chart's version.
// It writes only to the download cache, and is safe to call in parallel. progress may be nil.
func Load(ctx context.Context, s Source, progress func(string)) (files []schema.File, version string, err error) {
	if progress == nil {
		progress = func(string) {}
	}
	loaded, err := loading{progress: progress}.source(ctx, s)
	if err != nil {
		return nil, "", err
	}
	slices.SortStableFunc(loaded.files, func(a, b schema.File) int { return strings.Compare(a.Name, b.Name) })
	return loaded.files, loaded.outline.Metadata.Version, nil
}

// loading is one call of Load.
type loading struct {
	progress func(string)
	// within has the charts whose dependencies are being loaded, outermost first.
	within []string
}

// bundle is a chart's files, and what they say of its name, version and dependencies.
type bundle struct {
	files   []schema.File
	outline *helmchart.Chart
}

func (l loading) source(ctx context.Context, s Source) (*bundle, error) {
	if !strings.HasPrefix(s.Chart, ".") && !strings.HasPrefix(s.Chart, "/") && !filepath.IsAbs(s.Chart) {
		r, err := pinnedRemote(s)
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
	info, err := os.Stat(name)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no chart at %s", name)
	} else if err != nil {
		return nil, err
	}
	read, dir := readArchiveFile, ""
	if info.IsDir() {
		read, dir = readFolder, name
	}
	loaded, err := read(name)
	if err != nil {
		return nil, fmt.Errorf("cannot load the chart %s: %w", name, err)
	}
	return loaded, l.addDependencies(ctx, loaded, dir)
}

func (l loading) remote(ctx context.Context, r remote) (*bundle, error) {
	loaded, err := r.cached(ctx, l.progress)
	if err != nil {
		return nil, fmt.Errorf("cannot fetch %s: %w", r, err)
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
