// Package image turns source code into container images: it fingerprints a source, builds it and pushes it.
package image

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/schema"
)

// Fingerprint is a hash of what a build of s reads. It builds no image and asks no registry.
// dir is the stack's folder.
func Fingerprint(ctx context.Context, dir string, s schema.ImageSource) (string, error) {
	src, err := open(dir, s)
	if err != nil {
		return "", err
	}
	return fingerprint(ctx, src)
}

// Push builds s, pushes it and returns its reference by digest. With no Auth it uses the user's Docker credentials.
// It refuses a source that no longer has the fingerprint s.Fingerprint.
func Push(ctx context.Context, dir string, s schema.ImageSource, to cluster.Repository, progress func(string)) (string, error) {
	if progress == nil {
		progress = func(string) {}
	}
	if to.Address == "" {
		return "", errors.New("a built image needs a place to go: set cluster.registry")
	}
	repository, err := name.NewRepository(to.Address)
	if err != nil {
		return "", fmt.Errorf("cannot push to %q: %w: check cluster.registry, which takes no scheme and no tag", to.Address, err)
	}
	src, err := open(dir, s)
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp("", "alchemy-image-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)

	w := buildEnv{dir: scratch, registries: registries{repository, to.Auth}, progress: progress}
	img, err := buildUnchanged(ctx, src, s.Fingerprint, w)
	if err != nil {
		return "", err
	}
	progress("pushing to " + to.Address)
	digest, err := w.registries.push(ctx, img)
	if err != nil {
		return "", err
	}
	return to.Address + "@" + digest.String(), nil
}

// buildEnv is what a build has to work with.
type buildEnv struct {
	// dir is empty at first, and lasts until the image is pushed.
	dir        string
	registries registries
	progress   func(string)
}

// buildUnchanged looks again after the build, or an edit made during it would be recorded under the old fingerprint.
func buildUnchanged(ctx context.Context, src source, want string, w buildEnv) (v1.Image, error) {
	if err := checkUnchanged(ctx, src, want); err != nil {
		return nil, err
	}
	img, err := src.build(ctx, w)
	if err != nil {
		return nil, err
	}
	return img, checkUnchanged(ctx, src, want)
}

func checkUnchanged(ctx context.Context, src source, want string) error {
	got, err := fingerprint(ctx, src)
	if err != nil {
		return err
	}
	if got != want {
		return errors.New("the image's source has changed since the plan was made: make the plan again")
	}
	return nil
}
