package builtin

import (
	"cmp"
	"context"
	"sync"

	"github.com/alchemy/alchemy/compiler/internal/digest"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/kustomize"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

func expandManifestSet(ctx context.Context, r *resource) {
	path, url, git := r.spec.Get("path"), r.spec.Get("url"), r.spec.Get("git")
	switch {
	case cmp.Or(path, url, git) == nil:
		r.report.Add(r.id, "needs manifests", "set one of path, url and git")
		return
	case url != nil && path != nil:
		r.report.Add(r.spec.Field("path").Key, "cannot go with url, which names the file itself", "")
		return
	}
	dir, root, ok := r.folder(ctx, "url")
	if !ok {
		return
	}
	encrypted := r.encrypted()
	reader := r.manifestReader(ctx, root, encrypted)
	var objects []schema.Object
	var err error
	if url == nil {
		objects, err = reader.Read(userfile.Path(dir, path.String()))
	} else if data, fetchErr := r.fetcher().URL(ctx, url.Text); fetchErr == nil {
		objects, err = reader.Parse(fetch.WithoutCredentials(url.Text), data)
	} else {
		err = fetchErr
	}
	if err == nil {
		objects, err = manifest.Patch(objects, r.patches())
	}
	if err == nil {
		err = encrypted.ExtractFromObjects(objects)
	}
	if err != nil {
		r.fail(cmp.Or(path, url, git), err)
		return
	}
	// The objects are hashed as a set, so that renaming a file or moving a document is no change.
	digests := map[string]bool{}
	for _, o := range objects {
		if namespaced, known := object.BuiltinScope(object.KeyOf(o.Body).GroupKind()); known {
			object.Place(o.Body, namespaced, r.plan.Namespace)
		}
		digests[digest.Of(o.Body)] = true
	}
	r.plan.Identity, r.plan.Objects, r.meaning = r.plan.Kind, objects, []any{digests}
	r.plan.Encrypted = encrypted.Files
	for _, o := range objects {
		// Their values are compared in this order.
		if len(o.LateValues) > 0 {
			r.meaning = append(r.meaning, object.KeyOf(o.Body).String(), lateValuesMeaning(o.LateValues))
		}
	}
	r.outputs = map[string]*tree.Node{"namespace": r.spec.Get("namespace")}
}

func (r *resource) manifestReader(ctx context.Context, root userfile.Root, encrypted *sops.LateValues) manifest.Reader {
	var mu sync.Mutex
	warn := func(at schema.Position, message string) {
		mu.Lock()
		defer mu.Unlock()
		r.report.Warnings = append(r.report.Warnings, tree.Diagnostic{At: at, Path: r.report.Path, Message: message})
	}
	options := kustomize.Options{
		Fetcher: r.fetcher(), Root: root, Shared: userfile.RepositoryOf(r.dir),
		Encrypted: encrypted, Scope: r.decryptScope(), Charts: r.sources.Charts, Warn: warn, Deprecated: r.sources.Deprecated,
	}
	options.Inflated = func(c kustomize.InflatedChart) {
		mu.Lock()
		defer mu.Unlock()
		r.inflated = append(r.inflated, c)
	}
	reader := options.Reader(ctx)
	reader.Skip, reader.Listed = r.sources.IsStackFile, r.sources.Listed
	return reader
}
