package compiler

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/alchemy/alchemy/compiler/internal/assemble"
	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/kustomize"
	"github.com/alchemy/alchemy/internal/source/lockfile"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

// withLockFile gives the options a fetcher with the stack's pins, which the caller must close.
func (o Options) withLockFile(path string, src *source.Source, how fetch.Options) (Options, *lockfile.File, error) {
	lock, err := readLockFile(path, src)
	if err != nil {
		return o, nil, err
	}
	how.Pins, how.Progress = lock.Pins(), o.Progress
	o.sources.Fetcher = fetch.New(how)
	return o, lock, nil
}

func readLockFile(path string, src *source.Source) (*lockfile.File, error) {
	name := filepath.Base(path)
	if info, err := os.Stat(path); err == nil && info.IsDir() || strings.TrimSuffix(name, filepath.Ext(name)) == "alchemy" {
		name = ""
	}
	return lockfile.Read(src.Dir, name)
}

// assembly is the options for compiling one stage's resources.
func (o Options) assembly(s *settings.Settings, tracing bool) assemble.Options {
	sources, own := o.sources, sync.OnceValue(func() []os.FileInfo { return stackFiles(s) })
	sources.Charts.KubeVersion, sources.Charts.APIVersions = o.KubeVersion, o.APIVersions
	if o.AllowGenerated && sources.Charts.Generated == kustomize.RefuseInSecrets {
		sources.Charts.Generated = kustomize.Allow
	}
	sources.IsStackFile = func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && slices.ContainsFunc(own(), func(other os.FileInfo) bool { return os.SameFile(info, other) })
	}
	return assemble.Options{Progress: o.Progress, Sources: sources, Tracing: tracing}
}

// stackFiles are the stack's file, the files that it includes, its secrets files, and its charts and their values files.
func stackFiles(s *settings.Settings) (files []os.FileInfo) {
	for _, path := range slices.Concat(s.Files.Own, s.Files.Included(), inputPaths(s, "HelmChart")) {
		if info, err := os.Stat(path); err == nil {
			files = append(files, info)
		}
	}
	return files
}

// inputPaths are those of the secrets files, and those that the resources of a kind name. An empty kind means any.
func inputPaths(s *settings.Settings, kind string) (paths []string) {
	if s == nil {
		return nil
	}
	for _, file := range s.Root.Get("secrets").Elements() {
		paths = append(paths, userfile.Path(s.Stack.Dir, file.Text))
	}
	for _, r := range s.Root.Get("resources").Entries() {
		if kind == "" || r.Value.Get("kind").String() == kind {
			for _, name := range s.Paths(r.Value) {
				paths = append(paths, userfile.Path(s.Stack.Dir, name))
			}
		}
	}
	return paths
}
