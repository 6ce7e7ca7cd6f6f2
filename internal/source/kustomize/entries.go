package kustomize

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

// add puts an entry in the kustomization's folder, and returns its name there. key tells it from the folder's other entries.
func (r rewriter) add(key string, entry addedEntry) string {
	name := fmt.Sprintf(".alchemy-%.8x", sha256.Sum256([]byte(key)))
	r.disk.add(r.mount.virtual(filepath.Join(r.dir, name)), entry)
	return name
}

// fileOrFolder rewrites an entry that may be a file, a folder, a URL, a git address or a plugin's configuration.
func (r rewriter) fileOrFolder(ctx context.Context, field string, entry *string) ([]*kustomization, error) {
	next := folder{mount: r.mount, dir: filepath.Join(r.dir, *entry), namespace: r.namespace, above: append(slices.Clip(r.above), r.mount.virtual(r.dir))}
	info, err := os.Stat(next.dir)
	address, isGit := parseGitAddress(*entry)
	switch {
	case field != "components" && isFileURL(*entry):
		return nil, r.download(ctx, entry)
	case err == nil && !info.IsDir():
		return nil, nil
	case isGit:
		address.Within = r.mount.root
		root, err := r.fetcher.Git(ctx, address.Repository)
		if err != nil {
			return nil, err
		}
		next.mount, next.dir = r.disk.mount(root, root), filepath.Join(root.Dir, address.path)
		if manifest.KustomizationIn(next.dir) == "" {
			return nil, cmp.Or(root.Check(next.dir), fmt.Errorf("%s has no kustomization", root.Name(next.dir)))
		}
	case field == "resources" && errors.Is(err, fs.ErrNotExist) && !filepath.IsAbs(*entry):
		return nil, fmt.Errorf("resources names %s, which does not exist", fetch.Redact(*entry))
	case err != nil:
		return nil, checkInlinePlugins(*entry)
	}
	if next.dir, err = userfile.RealPath(next.dir); err != nil {
		return nil, err
	}
	if isGit {
		*entry = r.add(*entry, addedEntry{name: next.mount.root.Name(next.dir), link: next.mount.virtual(next.dir)})
	}
	return r.prepare(ctx, next)
}

// download replaces a URL with a local file.
func (r rewriter) download(ctx context.Context, entry *string) error {
	name, data, err := r.load(ctx, *entry)
	*entry = r.add(*entry, addedEntry{name: name, content: func() ([]byte, error) { return data, nil }})
	return err
}

// load reads a URL, or a file from the kustomization's folder.
func (r rewriter) load(ctx context.Context, location string) (name string, data []byte, err error) {
	if fetch.IsHTTP(location) {
		data, err = r.fetcher.URL(ctx, location)
		return fetch.WithoutCredentials(location), data, err
	}
	file := userfile.Path(r.dir, location)
	data, err = r.mount.read(file)
	return r.mount.root.Name(file), data, err
}

// generator downloads a generator's remote inputs. If secrets is set, it also replaces the encrypted ones.
func (r rewriter) generator(ctx context.Context, sources *types.KvPairSources, secrets *sops.SecretInputs) error {
	localize := func(location string, isEnv bool) (string, error) {
		name, data, err := r.load(ctx, location)
		switch {
		case err != nil:
			return "", err
		case secrets != nil && sops.HasCiphertext(data):
			// This waits for kustomize's read, so that the plan lists the encrypted files in a fixed order.
			content := func() ([]byte, error) { return secrets.Replace(name, data, isEnv) }
			location = r.add(fmt.Sprint("decrypted", isEnv, location), addedEntry{name: name, content: content})
		case fetch.IsHTTP(location):
			location = r.add(location, addedEntry{name: name, content: func() ([]byte, error) { return data, nil }})
		}
		r.disk.addGeneratorInput(r.mount.virtual(filepath.Join(r.dir, location)))
		return location, nil
	}
	for i, location := range sources.EnvSources {
		var err error
		if sources.EnvSources[i], err = localize(location, true); err != nil {
			return err
		}
	}
	for i, source := range sources.FileSources {
		key, location := splitFileSource(source)
		local, err := localize(location, false)
		if err != nil {
			return err
		}
		if local != location {
			sources.FileSources[i] = cmp.Or(key, path.Base(fetch.WithoutCredentials(location))) + "=" + local
		}
	}
	return nil
}
