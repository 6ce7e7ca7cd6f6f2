package chart

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/repo"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

const maxIndexSize = 128 << 20

// httpRepository is a chart repository with an index.yaml. Its address may hold credentials.
type httpRepository struct {
	address string
	fetcher fetch.Fetcher
}

// entries lists a chart's versions. The charts of one repository share one download of its index.
func (h httpRepository) entries(ctx context.Context, chart string) (repo.ChartVersions, error) {
	type key struct{ address string }
	index, err := fetch.Once(h.fetcher, key{h.address}, func() (*repo.IndexFile, error) {
		text, err := h.get(ctx, "index.yaml", maxIndexSize)
		if err != nil {
			return nil, err
		}
		// repo.LoadIndexFile reads only from the disk, which may not be writable.
		var index repo.IndexFile
		if err := yaml.Unmarshal(text, &index); err != nil || index.Entries == nil {
			return nil, errors.New("not a chart repository: its index.yaml is not an index of charts")
		}
		return &index, nil
	})
	if err != nil {
		return nil, err
	}
	entries := slices.DeleteFunc(slices.Clone(index.Entries[chart]), func(e *repo.ChartVersion) bool {
		return e == nil || e.Metadata == nil || len(e.URLs) == 0
	})
	if len(entries) == 0 {
		return nil, errors.New("the repository has no chart of that name")
	}
	return entries, nil
}

func (h httpRepository) versions(ctx context.Context, chart string) (versions []string, err error) {
	entries, err := h.entries(ctx, chart)
	for _, entry := range entries {
		versions = append(versions, entry.Version)
	}
	return versions, err
}

func (h httpRepository) download(ctx context.Context, chart, wanted string, verify bool) ([]byte, string, error) {
	offered, err := h.versions(ctx, chart)
	if err != nil {
		return nil, "", err
	}
	version, err := pickVersion(offered, wanted)
	if err != nil {
		return nil, "", err
	}
	entries, _ := h.entries(ctx, chart) // versions has read them
	entry := entries[slices.Index(offered, version)]
	if strings.HasPrefix(entry.URLs[0], ociScheme) {
		moved, err := remoteOf(Source{Chart: entry.URLs[0], Version: version})
		if err != nil {
			return nil, "", err
		}
		archive, _, err := ociRegistry{moved.repository}.download(ctx, moved.name, moved.version, verify)
		return archive, version, err
	}
	archive, err := h.get(ctx, entry.URLs[0], userfile.MaxSize)
	if err != nil {
		return nil, "", err
	}
	listed := "sha256:" + strings.ToLower(strings.TrimPrefix(entry.Digest, "sha256:"))
	if got := fetch.Digest(archive); verify && entry.Digest != "" && got != listed {
		return nil, "", staleIndex{got, listed}
	}
	return archive, version, nil
}

// staleIndex is an archive that differs from what its repository lists: published again, or tampered with.
type staleIndex struct{ archive, listed string }

func (s staleIndex) digests() string {
	return fmt.Sprintf("the archive has the digest %s, but index.yaml gives %s", s.archive, s.listed)
}

func (s staleIndex) Error() string {
	return fmt.Sprintf("%s: if you trust the archive, set `digest: %s` on the resource", s.digests(), s.archive)
}

// get downloads a file, by an address that may be relative to the repository, with what `helm repo add` stored.
// Helm's own getter can be neither cancelled nor limited.
func (h httpRepository) get(ctx context.Context, file string, limit int64) ([]byte, error) {
	base, err := url.Parse(h.address)
	if err != nil {
		return nil, errors.New("the repository's address is not valid")
	}
	address, err := base.JoinPath("index.yaml").Parse(file)
	if err != nil {
		return nil, errors.New("the chart's address in index.yaml is not valid")
	}
	sameServer := address.Scheme == base.Scheme && address.Host == base.Host
	// The repository's query may be a token that all its files need.
	if sameServer && address.RawQuery == "" {
		address.RawQuery = base.RawQuery
	}
	login, err := findLogin(func(e *repo.Entry) bool { return strings.TrimRight(e.URL, "/") == h.address })
	if err != nil {
		return nil, err
	}
	client, err := clientFor(login)
	if err != nil {
		return nil, err
	}
	defer client.CloseIdleConnections()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if file != "index.yaml" {
		// Some servers mark a .tgz as gzip-encoded, and Go would unpack it on the way.
		request.Header.Set("Accept-Encoding", "identity")
	}
	if login.Username != "" && (sameServer || login.PassCredentialsAll) {
		request.SetBasicAuth(login.Username, login.Password)
	}
	data, err := fetch.Do(client, request, limit)
	if errors.Is(err, fetch.StatusError(http.StatusUnauthorized)) || errors.Is(err, fetch.StatusError(http.StatusForbidden)) {
		err = fmt.Errorf("%w: store the password with `helm repo add NAME %s --username USER`", err, fetch.WithoutCredentials(h.address))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fetch.WithoutCredentials(address.String()), err)
	}
	return data, nil
}
