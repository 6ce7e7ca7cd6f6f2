package chart

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	oci "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/alchemy/alchemy/internal/source/dockerlogin"
)

const (
	chartLayer       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyChartLayer = "application/tar+gzip"
)

// pull fetches the chart from an OCI registry, with Helm's login or else Docker's.
func (r remote) pull(ctx context.Context, report func(int)) ([]byte, error) {
	repo, err := name.NewRepository(strings.TrimPrefix(r.repository, ociScheme) + "/" + r.name)
	if err != nil {
		return nil, err
	}
	options := []oci.Option{oci.WithContext(ctx), oci.WithAuthFromKeychain(authn.NewMultiKeychain(helmKeychain{}, dockerlogin.Keychain{}))}
	archive, err := pullVersion(repo, r.version, options, report)
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		switch refusal.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			return nil, fmt.Errorf("the registry denies access, or has no such chart: log in with `helm registry login %s`", repo.RegistryStr())
		case http.StatusNotFound:
			return nil, errors.New("the registry has no chart of that name")
		}
	}
	return archive, err
}

func pullVersion(repo name.Repository, version string, options []oci.Option, report func(int)) ([]byte, error) {
	if isDigest(version) {
		return pullArchive(repo.Digest(version), options, report)
	}
	// A tag cannot hold a "+", so Helm writes it as "_".
	tag := func(version string) name.Tag { return repo.Tag(strings.ReplaceAll(version, "+", "_")) }
	if isExact(version) {
		archive, err := pullArchive(tag(version), options, report)
		if refusal, ok := errors.AsType[*transport.Error](err); !ok || refusal.StatusCode != http.StatusNotFound {
			return archive, err
		}
	}
	tags, err := oci.List(repo, options...)
	if err != nil {
		return nil, err
	}
	for i := range tags {
		tags[i] = strings.ReplaceAll(tags[i], "_", "+")
	}
	if version, err = pickVersion(tags, version); err != nil {
		return nil, err
	}
	return pullArchive(tag(version), options, report)
}

func pullArchive(reference name.Reference, options []oci.Option, report func(int)) ([]byte, error) {
	artifact, err := oci.Image(reference, options...)
	if err != nil {
		return nil, err
	}
	layers, err := artifact.Layers()
	if err != nil {
		return nil, err
	}
	for _, layer := range layers {
		if mediaType, _ := layer.MediaType(); mediaType != chartLayer && mediaType != legacyChartLayer {
			continue
		}
		// The reader checks the layer's digest at its end.
		content, err := layer.Compressed()
		if err != nil {
			return nil, err
		}
		defer content.Close()
		return receive(content, report)
	}
	return nil, errors.New("what the registry has under that name is not a Helm chart")
}
