package image

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/alchemy/alchemy/schema"
)

const (
	defaultNodeBase = "gcr.io/distroless/nodejs24-debian13:nonroot"
	oldestNode      = "20"

	// commonJSGlobals lets CommonJS dependencies run inside an ES module.
	// They are globals so that the program may declare the same names.
	commonJSGlobals = `globalThis.require = (await import("node:module")).createRequire(import.meta.url);
globalThis.__filename = import.meta.filename;
globalThis.__dirname = import.meta.dirname;`
)

// script is the entry file of a JavaScript or TypeScript program.
type script struct {
	written, path string
	base          base
}

func openScript(s schema.ImageSource, path string, platform v1.Platform) (source, error) {
	b, err := parseBase(cmp.Or(s.BaseImage, defaultNodeBase), platform)
	return script{s.Main, path, b}, err
}

// inputs hashes the bundle, which is quick to make and reflects every import, tsconfig.json and package.json that matters.
func (s script) inputs(_ context.Context, in *inputs) error {
	p, err := s.bundle()
	if err != nil {
		return err
	}
	in.add("script", s.base.written, s.base.platform.String())
	return in.addContent(p.name, bytes.NewReader(p.content))
}

func (s script) build(ctx context.Context, w buildEnv) (v1.Image, error) {
	w.progress("bundling " + s.written)
	p, err := s.bundle()
	if err != nil {
		return nil, err
	}
	return s.base.with(ctx, w, p)
}

// bundle prefers CommonJS, where `require.main === module` and old, non-strict packages work.
// Only a program with top-level await or import.meta becomes an ES module.
func (s script) bundle() (program, error) {
	options := api.BuildOptions{
		// The bundle names its files by their paths from here.
		AbsWorkingDir: filepath.Dir(s.path),
		EntryPoints:   []string{"./" + filepath.Base(s.path)},
		Bundle:        true,
		Platform:      api.PlatformNode,
		Engines:       []api.Engine{{Name: api.EngineNode, Version: oldestNode}},
		Format:        api.FormatCommonJS,
		LogOverride:   map[string]api.LogLevel{"empty-import-meta": api.LogLevelError},
	}
	name, result := "main.cjs", api.Build(options)
	if len(result.Errors) > 0 {
		options.Format, options.Banner = api.FormatESModule, map[string]string{"js": commonJSGlobals}
		name, result = "main.mjs", api.Build(options)
	}
	if len(result.Errors) > 0 {
		said := api.FormatMessages(result.Errors, api.FormatMessagesOptions{Kind: api.ErrorMessage})
		return program{}, fmt.Errorf("cannot bundle %s:\n%s", s.written, strings.TrimSpace(strings.Join(said, "")))
	}
	return program{name: name, content: result.OutputFiles[0].Contents, interpreter: nodeCommand}, nil
}

// nodeCommand keeps an entrypoint that is Node itself, since such bases may not have it on their PATH.
func nodeCommand(baseEntrypoint []string) []string {
	if len(baseEntrypoint) > 0 && path.Base(baseEntrypoint[0]) == "node" {
		return baseEntrypoint
	}
	return []string{"node"}
}
