// Package kustomize builds kustomizations as `kustomize build --enable-helm` does, with no helm binary.
//
// Kustomize's library would fetch remote entries itself, unpinned, and would run helm. So a first pass fetches and
// renders those entries in parallel, and the library then sees kustomizations that name the results as local files.
package kustomize

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Options says where a kustomization's inputs may come from.
type Options struct {
	Fetcher fetch.Fetcher
	// Root bounds every read from the disk.
	Root userfile.Root
	// Shared holds the files that a kustomization may read besides those in its own folder.
	Shared userfile.Root
	// Encrypted replaces the values in SOPS files, for the kinds in Scope. If it is nil, they are read as they are.
	Encrypted *sops.LateValues
	Scope     sops.Scope
	Charts    Charts
	// Warn and Deprecated may be nil, and are called from several goroutines.
	Warn, Deprecated func(at schema.Position, message string)
	// Inflated gets each entry of helmCharts in the user's own kustomizations. It too may be nil, and is called from several goroutines.
	Inflated func(InflatedChart)
}

// Reader returns a reader of files and folders that also builds kustomizations.
func (o Options) Reader(ctx context.Context) manifest.Reader {
	reader := manifest.Reader{Root: o.Root, Kustomize: func(file string) ([]schema.Object, error) { return Build(ctx, file, o) }}
	if o.Encrypted != nil {
		reader.Edit = o.Encrypted.Manifests(o.Scope)
	}
	return reader
}

// Build returns the objects of the kustomization in a file.
func Build(ctx context.Context, file string, o Options) ([]schema.Object, error) {
	at := schema.Position{File: o.Root.Name(file)}
	dir, err := userfile.RealPath(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	d := newDisk(o.Reader(ctx).Edit)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	p := &preparer{options: o, disk: d, budget: budget{stop: stop}}
	if o.Encrypted != nil && o.Scope != sops.NoKinds {
		p.secrets, d.refusesCiphertext = o.Encrypted.SecretInputs(), true
	}
	top := folder{mount: d.mount(o.Root, o.Shared), dir: dir}
	d.kustomizations, err = p.prepare(ctx, top)
	if ctx.Err() != nil {
		return nil, &manifest.Error{Position: at, Err: context.Cause(ctx)}
	} else if err != nil {
		return nil, err
	}
	built, err := run(ctx, d, top.mount.virtual(dir))
	if err != nil {
		err = cmp.Or[error](d.syntaxError, &manifest.Error{Position: at, Err: errors.New(d.withRealNames(err.Error()))})
	}
	if err = cmp.Or(d.refusal, err); err != nil {
		return nil, err
	}
	var objects []schema.Object
	for _, text := range built {
		found, err := manifest.Reparse(at, text)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	if p.secrets != nil {
		err = p.secrets.MoveToStringData(objects)
	}
	return objects, err
}
