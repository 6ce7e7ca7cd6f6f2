package kustomize

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// preparer is the first pass of a build. It follows the kustomizations as kustomize will, and makes their entries local.
type preparer struct {
	options Options
	disk    *disk
	budget  budget
	// secrets is nil if encrypted files are left as they are.
	secrets *sops.SecretInputs
}

// folder is one use of a kustomization's folder.
type folder struct {
	mount *mount
	dir   string
	// namespace is that of the nearest kustomization above that has one. Charts default to it.
	namespace string
	// above has the virtual paths of the folders that led here.
	above []string
}

// kustomization is what kustomize gets for one use of a kustomization file.
type kustomization struct {
	path                  string
	text                  []byte
	changesSchema, isRead bool
}

// rewriter makes the entries of one kustomization local.
type rewriter struct {
	*preparer
	folder
	at      schema.Position
	fetcher fetch.Fetcher
}

// prepare returns the folder's kustomization, and then those that it leads to, in the order in which kustomize reads them.
func (p *preparer) prepare(ctx context.Context, f folder) ([]*kustomization, error) {
	file := manifest.KustomizationIn(f.dir)
	if err := f.mount.enter(f.dir); err != nil || file == "" {
		return nil, err // kustomize reports a folder that has none
	}
	if slices.Contains(f.above, f.mount.virtual(f.dir)) {
		return nil, fmt.Errorf("%s includes itself", f.mount.root.Name(file))
	}
	text, err := f.mount.read(file)
	if err != nil {
		return nil, err
	}
	if p.budget.spendFile(text); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	r := rewriter{preparer: p, folder: f, at: schema.Position{File: f.mount.root.Name(file)}}
	r.fetcher = p.options.Fetcher.In(r.at.File)
	documents, err := manifest.Documents(r.at.File, text)
	if err != nil {
		return nil, err
	}
	if len(documents) > 0 {
		r.at = documents[0].Source
	}
	var k, written types.Kustomization
	text, _ = userfile.Decode(text) // Documents has decoded it
	if err := cmp.Or(k.Unmarshal(text), written.Unmarshal(text)); err != nil {
		return nil, r.located(err)
	}
	own := &kustomization{path: f.mount.virtual(file), text: text, changesSchema: k.OpenAPI != nil}
	for _, message := range *k.CheckDeprecatedFields() {
		if p.options.Deprecated != nil {
			p.options.Deprecated(r.at, strings.TrimPrefix(message, "# Warning: "))
		}
	}
	k.FixKustomization()
	written.FixKustomization()
	r.namespace = cmp.Or(k.Namespace, f.namespace)
	below, err := r.rewrite(ctx, &k)
	if err == nil && !reflect.DeepEqual(k, written) {
		own.text, err = json.Marshal(k)
	}
	return append([]*kustomization{own}, below...), err
}

// located puts an error that has no position at the kustomization.
func (r rewriter) located(err error) error {
	if _, has := errors.AsType[*manifest.Error](err); has || err == nil {
		return err
	}
	return &manifest.Error{Position: r.at, Err: err}
}

// step rewrites one entry, and returns the kustomizations that it leads to.
type step func(context.Context) ([]*kustomization, error)

func (r rewriter) rewrite(ctx context.Context, k *types.Kustomization) ([]*kustomization, error) {
	var steps []step
	resources, charts := len(k.Resources), k.HelmCharts
	k.Resources, k.HelmCharts = append(k.Resources, make([]string, len(charts))...), nil
	// These are in kustomize's order.
	for _, list := range []struct {
		field   string
		entries []string
	}{
		{"resources", k.Resources[:resources]}, {"generators", k.Generators}, {"components", k.Components},
		{"transformers", k.Transformers}, {"validators", k.Validators},
	} {
		for i := range list.entries {
			steps = append(steps, func(ctx context.Context) ([]*kustomization, error) {
				return r.fileOrFolder(ctx, list.field, &list.entries[i])
			})
		}
	}
	leaf := func(work func(context.Context) error) {
		steps = append(steps, func(ctx context.Context) ([]*kustomization, error) { return nil, work(ctx) })
	}
	for i, chart := range charts {
		leaf(func(ctx context.Context) (err error) {
			k.Resources[resources+i], err = r.inflate(ctx, chart, cmp.Or(k.HelmGlobals, &types.HelmGlobals{}).ChartHome, i)
			return err
		})
	}
	openAPI := k.OpenAPI["path"]
	for _, entry := range append(fileFields(k), &openAPI) {
		if fetch.IsHTTP(*entry) {
			leaf(func(ctx context.Context) error { return r.download(ctx, entry) })
		}
	}
	for i := range k.ConfigMapGenerator {
		leaf(func(ctx context.Context) error { return r.generator(ctx, &k.ConfigMapGenerator[i].KvPairSources, nil) })
	}
	for i := range k.SecretGenerator {
		leaf(func(ctx context.Context) error {
			return r.generator(ctx, &k.SecretGenerator[i].KvPairSources, r.secrets)
		})
	}
	if r.budget.spendEntries(len(steps)); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	below, errs := make([][]*kustomization, len(steps)), make([]error, len(steps))
	var group sync.WaitGroup
	for i, step := range steps {
		group.Go(func() {
			below[i], errs[i] = step(ctx)
			errs[i] = r.located(errs[i])
		})
	}
	group.Wait()
	if openAPI != "" {
		k.OpenAPI["path"] = openAPI
	}
	return slices.Concat(below...), errors.Join(errs...)
}

// fileFields points to the fields that name only a file, other than the generators' and openapi's.
func fileFields(k *types.Kustomization) (fields []*string) {
	for _, list := range [][]string{k.Crds, k.Configurations} {
		for i := range list {
			fields = append(fields, &list[i])
		}
	}
	for _, list := range [][]types.Patch{k.Patches, k.PatchesJson6902} { //nolint:staticcheck // deprecated, and still built
		for i := range list {
			fields = append(fields, &list[i].Path)
		}
	}
	for i := range k.PatchesStrategicMerge { //nolint:staticcheck // deprecated, and still built
		fields = append(fields, (*string)(&k.PatchesStrategicMerge[i])) //nolint:staticcheck // as above
	}
	for i := range k.Replacements {
		fields = append(fields, &k.Replacements[i].Path)
	}
	return fields
}
