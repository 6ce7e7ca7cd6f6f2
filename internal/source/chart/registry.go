package chart

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"helm.sh/helm/v3/pkg/registry"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/lockfile"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

// ociRegistry is oci://HOST/PATH. Helm's client reaches it, with Helm's login or else Docker's.
type ociRegistry struct{ address string }

func (o ociRegistry) versions(ctx context.Context, chart string) (versions []string, err error) {
	err = o.use(ctx, func(client *registry.Client, path string) error {
		versions, err = client.Tags(path + "/" + chart)
		return err
	})
	return versions, err
}

// download has nothing to verify: the client checks each layer's digest.
func (o ociRegistry) download(ctx context.Context, chart, wanted string, _ bool) (archive []byte, version string, err error) {
	pull := func(separator, reference string) error {
		return o.use(ctx, func(client *registry.Client, path string) error {
			pulled, err := client.Pull(path + "/" + chart + separator + reference)
			if err == nil {
				archive, version = pulled.Chart.Data, reference
			}
			return err
		})
	}
	if lockfile.IsDigest(wanted) {
		err = pull("@", wanted)
		return archive, version, err
	}
	if isExact(wanted) {
		// Helm lists no tag that starts with v.
		for _, tag := range []string{wanted, "v" + wanted} {
			if err = pull(":", tag); !errors.Is(err, errdef.ErrNotFound) {
				return archive, version, err
			}
		}
	}
	offered, err := o.versions(ctx, chart)
	if err == nil {
		version, err = pickVersion(offered, wanted)
	}
	if err == nil {
		err = pull(":", version)
	}
	return archive, version, err
}

// use calls work with a client, and with the address as the client takes it.
func (o ociRegistry) use(ctx context.Context, work func(client *registry.Client, path string) error) error {
	address, err := url.Parse(o.address)
	if err != nil {
		return errors.New("the registry's address is not valid")
	}
	password, _ := address.User.Password()
	options := []registry.ClientOption{
		registry.ClientOptHTTPClient(&http.Client{Transport: boundedTransport{ctx, registry.NewTransport(false)}}),
		registry.ClientOptCredentialsFile(os.Getenv("HELM_REGISTRY_CONFIG")),
		registry.ClientOptBasicAuth(address.User.Username(), password),
		registry.ClientOptEnableCache(true),
	}
	try := func(more ...registry.ClientOption) error {
		client, err := registry.NewClient(append(options, more...)...)
		if err != nil {
			return err
		}
		return work(client, address.Host+address.Path)
	}
	if err = try(); errors.Is(err, http.ErrSchemeMismatch) && isPrivate(address.Hostname()) {
		err = try(registry.ClientOptPlainHTTP())
	}
	var status int
	if refusal, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		status = refusal.StatusCode
	}
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden || errors.Is(err, auth.ErrBasicCredentialNotFound):
		return fmt.Errorf("the registry denies access, or has no such chart: log in with `helm registry login %s`", address.Host)
	case status == http.StatusNotFound:
		return errors.New("the registry has no chart of that name")
	case err == nil || errors.Is(err, errdef.ErrNotFound):
		return err
	}
	// A registry may redirect to a signed address.
	return errors.New(fetch.Redact(err.Error()))
}

// isPrivate reports whether a registry is near enough to be used without TLS.
func isPrivate(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || ip.IsPrivate() || host == "localhost" || strings.HasSuffix(host, ".localhost") || strings.HasSuffix(host, ".local")
}

// boundedTransport adds the cancellation and the size limit that Helm's client lacks.
type boundedTransport struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request.WithContext(t.ctx))
	if err != nil {
		return nil, err
	}
	if response.ContentLength > userfile.MaxSize {
		return nil, errors.Join(fetch.ErrTooLarge(userfile.MaxSize), response.Body.Close())
	}
	response.Body = http.MaxBytesReader(nil, response.Body, userfile.MaxSize)
	return response, nil
}
