package image

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// source is one way to make an image.
type source interface {
	// inputs adds all that build reads, by content and under names that do not depend on where the checkout is.
	inputs(ctx context.Context, in *inputs) error
	build(ctx context.Context, w buildEnv) (v1.Image, error)
}

var scriptExtensions = []string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"}

func open(dir string, s schema.ImageSource) (source, error) {
	platform, err := v1.ParsePlatform(s.Platform)
	if err != nil || platform.OS == "" || platform.Architecture == "" {
		return nil, fmt.Errorf("platform %q is not of the form linux/amd64 or linux/arm/v7", s.Platform)
	}
	switch {
	case (s.Main == "") == (s.Context == ""):
		return nil, errors.New("an image is built from exactly one of main and context")
	case s.Main != "":
		return openMain(dir, s, *platform)
	default:
		return openContext(dir, s, *platform)
	}
}

func openMain(dir string, s schema.ImageSource, platform v1.Platform) (source, error) {
	if platform.OS != "linux" {
		return nil, fmt.Errorf("main builds Linux images only: for %s, use context and a Dockerfile", platform)
	}
	path, info, err := locate(dir, "main", s.Main)
	if err != nil {
		return nil, err
	}
	switch extension := filepath.Ext(path); {
	case info.IsDir():
		return openGo(s, path, platform)
	case extension == ".go":
		return openGo(s, filepath.Dir(path), platform)
	case slices.Contains(scriptExtensions, extension):
		return openScript(s, path, platform)
	default:
		return nil, fmt.Errorf("main %s is neither a Go package nor a JavaScript or TypeScript file: for other languages, use context and a Dockerfile", s.Main)
	}
}

// locate finds what a field names. The path that it returns is absolute, so no program takes it for a flag,
// and free of links, so it is the same however the checkout was reached.
func locate(dir, field, written string) (string, fs.FileInfo, error) {
	path, err := filepath.Abs(userfile.Path(dir, written))
	if err != nil {
		return "", nil, err
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("%s %s does not exist (looked for %s)", field, written, path)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%s %s: %w", field, written, err)
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return "", nil, fmt.Errorf("%s %s is neither a file nor a folder", field, written)
	}
	path, err = filepath.EvalSymlinks(path)
	return path, info, err
}
