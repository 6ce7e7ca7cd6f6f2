package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/alchemy/alchemy/internal/source/dockerlogin"
)

// registries reads base images and writes to one repository.
type registries struct {
	target name.Repository
	// auth, if not nil, is for the target's registry only.
	auth authn.Authenticator
}

// Resolve implements authn.Keychain.
func (r registries) Resolve(resource authn.Resource) (authn.Authenticator, error) {
	if r.hasAuthFor(resource) {
		return r.auth, nil
	}
	return dockerlogin.Keychain{}.Resolve(resource)
}

func (r registries) hasAuthFor(resource authn.Resource) bool {
	return r.auth != nil && resource.RegistryStr() == r.target.RegistryStr()
}

func (r registries) pull(ctx context.Context, reference name.Reference, platform v1.Platform) (v1.Image, error) {
	found, err := remote.Get(reference, remote.WithContext(ctx), remote.WithAuthFromKeychain(r))
	if err != nil {
		return nil, r.explain(err, reference.Context())
	}
	if !found.MediaType.IsIndex() {
		return found.Image()
	}
	index, err := v1.ParseIndexManifest(bytes.NewReader(found.Manifest))
	if err != nil {
		return nil, err
	}
	picked, err := pickPlatform(index.Manifests, platform)
	if err != nil {
		return nil, err
	}
	return r.pull(ctx, reference.Context().Digest(picked.Digest.String()), platform)
}

// push tags the image, since registries clean up untagged ones. The tag comes from the digest,
// so it never moves, and a repository with immutable tags takes it.
func (r registries) push(ctx context.Context, img v1.Image) (v1.Hash, error) {
	digest, err := img.Digest()
	if err != nil {
		return v1.Hash{}, err
	}
	tag := r.target.Tag("alchemy-" + digest.Hex[:16])
	if err := remote.Write(tag, img, remote.WithContext(ctx), remote.WithAuthFromKeychain(r)); err != nil {
		return v1.Hash{}, fmt.Errorf("cannot push to %s: %w", r.target, r.explain(err, r.target))
	}
	return digest, nil
}

// Lost reports whether a registry says, to the user's Docker credentials, that it has no such image.
func Lost(ctx context.Context, reference string) bool {
	digest, err := name.NewDigest(reference)
	if err == nil {
		_, err = remote.Head(digest, remote.WithContext(ctx), remote.WithAuthFromKeychain(dockerlogin.Keychain{}))
	}
	refusal, ok := errors.AsType[*transport.Error](err)
	return ok && refusal.StatusCode == http.StatusNotFound
}

// explain adds the fix to a refusal of the user's own credentials.
func (r registries) explain(err error, repository name.Repository) error {
	refusal, ok := errors.AsType[*transport.Error](err)
	if !ok || r.hasAuthFor(repository) || (refusal.StatusCode != http.StatusUnauthorized && refusal.StatusCode != http.StatusForbidden) {
		return err
	}
	return fmt.Errorf("%w\nthe registry refused access: check the repository's name, and run `docker login %s`", err, repository.RegistryStr())
}
