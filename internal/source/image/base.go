package image

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	noBase     = "scratch"
	programDir = "app"
	// nonRootUser is numeric, so that the kubelet can check runAsNonRoot.
	nonRootUser = "65532:65532"
)

// base is the image that a main program is added to.
type base struct {
	written string
	// reference is nil for scratch.
	reference name.Reference
	platform  v1.Platform
}

// program is the one file that a main source becomes.
type program struct {
	name    string
	content []byte
	// interpreter is nil for a program that runs by itself.
	interpreter func(baseEntrypoint []string) []string
}

func parseBase(written string, platform v1.Platform) (base, error) {
	if written == noBase {
		return base{written: written, platform: platform}, nil
	}
	reference, err := name.ParseReference(written)
	if err != nil {
		return base{}, fmt.Errorf("baseImage: %w", err)
	}
	return base{written, reference, platform}, nil
}

// with adds p as one layer, and makes it the entrypoint.
func (b base) with(ctx context.Context, w buildEnv, p program) (v1.Image, error) {
	img, err := b.pull(ctx, w)
	if err != nil {
		return nil, fmt.Errorf("baseImage %s: %w", b.written, err)
	}
	format, err := img.MediaType()
	if err != nil {
		return nil, err
	}
	layer, err := p.layer(format)
	if err != nil {
		return nil, err
	}
	if img, err = mutate.AppendLayers(img, layer); err != nil {
		return nil, err
	}
	file, err := img.ConfigFile()
	if err != nil {
		return nil, err
	}
	config := *file.Config.DeepCopy()
	var interpreter []string
	if p.interpreter != nil {
		interpreter = p.interpreter(config.Entrypoint)
	}
	config.Entrypoint = append(interpreter, path.Join("/", programDir, p.name))
	config.Cmd = nil
	config.WorkingDir = "/" + programDir
	return mutate.Config(img, config)
}

func (b base) pull(ctx context.Context, w buildEnv) (v1.Image, error) {
	if b.reference == nil {
		return mutate.ConfigFile(empty.Image, &v1.ConfigFile{
			OS: b.platform.OS, Architecture: b.platform.Architecture, Variant: b.platform.Variant,
			RootFS: v1.RootFS{Type: "layers"},
			Config: v1.Config{User: nonRootUser},
		})
	}
	w.progress("reading " + b.written)
	img, err := w.registries.pull(ctx, b.reference, b.platform)
	if err != nil {
		return nil, err
	}
	// A registry chooses by platform only where the image has several.
	file, err := img.ConfigFile()
	if err != nil {
		return nil, err
	}
	if file.OS != b.platform.OS || file.Architecture != b.platform.Architecture {
		return nil, fmt.Errorf("it is for %s/%s, but platform is %s", file.OS, file.Architecture, b.platform)
	}
	return img, nil
}

// layer has no times or owners in it, so the same program always gives the same digest.
func (p program) layer(format types.MediaType) (v1.Layer, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	dirErr := w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: programDir + "/", Mode: 0o755})
	fileErr := w.WriteHeader(&tar.Header{Name: path.Join(programDir, p.name), Mode: 0o755, Size: int64(len(p.content))})
	_, contentErr := w.Write(p.content)
	if err := errors.Join(dirErr, fileErr, contentErr, w.Close()); err != nil {
		return nil, err
	}
	// Some runtimes refuse a manifest that mixes Docker's media types with OCI's.
	mediaType := types.DockerLayer
	if format == types.OCIManifestSchema1 {
		mediaType = types.OCILayer
	}
	read := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(read, tarball.WithMediaType(mediaType), tarball.WithCompressedCaching)
}
