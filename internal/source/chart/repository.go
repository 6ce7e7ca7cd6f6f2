package chart

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
)

// indexEntry is one version of a chart in a repository's index.yaml.
type indexEntry struct {
	Version, Digest string
	URLs            []string
}

// downloadIndexed fetches the chart from an HTTP repository.
func (r remote) downloadIndexed(ctx context.Context, report func(int)) ([]byte, error) {
	repo, err := openRepository(r.repository)
	if err != nil {
		return nil, err
	}
	defer repo.client.CloseIdleConnections()
	indexAddress := repo.address.JoinPath("index.yaml")
	index, err := repo.get(ctx, indexAddress, report)
	if err != nil {
		return nil, err
	}
	entry, err := r.findIn(index)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(entry.URLs[0], ociScheme) {
		moved, err := pinnedRemote(Source{Chart: entry.URLs[0], Version: entry.Version})
		if err != nil {
			return nil, err
		}
		return moved.pull(ctx, report)
	}
	address, err := indexAddress.Parse(entry.URLs[0])
	if err != nil {
		return nil, fmt.Errorf("its address in index.yaml: %w", err)
	}
	// The repository's query may be a token that all its files need.
	if address.Host == repo.address.Host && address.RawQuery == "" {
		address.RawQuery = repo.address.RawQuery
	}
	archive, err := repo.get(ctx, address, report)
	if err != nil {
		return nil, err
	}
	listed := "sha256:" + strings.ToLower(strings.TrimPrefix(entry.Digest, "sha256:"))
	if got := digestOf(archive); r.digest == "" && entry.Digest != "" && got != listed {
		return nil, staleIndex{got, listed}
	}
	return archive, nil
}

// staleIndex is an archive that differs from what its repository lists: published again, or tampered with.
type staleIndex struct{ archive, listed string }

func (s staleIndex) digests() string {
	return fmt.Sprintf("the archive has the digest %s, but index.yaml gives %s", s.archive, s.listed)
}

func (s staleIndex) Error() string {
	return fmt.Sprintf("%s: if you trust the archive, set `digest: %s` on the resource", s.digests(), s.archive)
}

func (r remote) findIn(text []byte) (indexEntry, error) {
	var index struct{ Entries map[string][]indexEntry }
	if err := yaml.Unmarshal(text, &index); err != nil || index.Entries == nil {
		return indexEntry{}, errors.New("not a chart repository: its index.yaml is no index of charts")
	}
	versions := map[string]indexEntry{}
	for _, entry := range slices.Backward(index.Entries[r.name]) {
		if len(entry.URLs) > 0 {
			versions[entry.Version] = entry
		}
	}
	if len(versions) == 0 {
		return indexEntry{}, errors.New("the repository has no chart of that name")
	}
	version, err := pickVersion(slices.Sorted(maps.Keys(versions)), r.version)
	return versions[version], err
}

// repository is an HTTP repository with what `helm repo add` stored for it.
type repository struct {
	address *url.URL
	login   repositoryLogin
	client  *http.Client
}

func openRepository(address string) (*repository, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	login, _, err := findLogin(func(l repositoryLogin) bool { return strings.TrimRight(l.URL, "/") == address })
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// Some servers mark a .tgz as gzip-encoded, and it must not be unpacked on the way.
	transport.DisableCompression = true
	if transport.TLSClientConfig, err = login.tlsConfig(); err != nil {
		return nil, err
	}
	return &repository{parsed, login, &http.Client{Transport: transport}}, nil
}

func (r *repository) get(ctx context.Context, address *url.URL, report func(int)) ([]byte, error) {
	shown := withoutSecrets(address.String())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	sameServer := address.Scheme == r.address.Scheme && address.Host == r.address.Host
	if r.login.Username != "" && (sameServer || r.login.PassCredentialsAll) {
		request.SetBasicAuth(r.login.Username, r.login.Password)
	}
	response, err := r.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", shown, errors.Unwrap(err))
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return receive(response.Body, report)
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("%s: %s: store the password with `helm repo add NAME %s --username USER`", shown, response.Status, withoutSecrets(r.address.String()))
	}
	return nil, fmt.Errorf("%s: %s", shown, response.Status)
}
