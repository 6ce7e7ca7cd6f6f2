package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/alchemy/alchemy/internal/source/lockfile"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

// URL returns the content at an http:// or https:// address.
func (f Fetcher) URL(ctx context.Context, address string) ([]byte, error) {
	parsed, err := url.Parse(address)
	if err != nil || !IsHTTP(address) || parsed.Host == "" {
		return nil, fmt.Errorf("%s is not a valid https:// or http:// address", Redact(address))
	}
	source := lockfile.Source{URL: WithoutCredentials(address)}
	if parsed.RawQuery != "" {
		source.Query = lockfile.Pin{Digest: Digest([]byte(parsed.RawQuery))}.Short()
	}
	get := func(ctx context.Context, _ lockfile.Pin) ([]byte, string, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return nil, "", err
		}
		data, err := Do(http.DefaultClient, request, userfile.MaxSize)
		return data, "", err
	}
	return f.File(ctx, File{Source: source, Address: address, Download: get, Newest: func(ctx context.Context) (Newest, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		data, _, err := get(ctx, lockfile.Pin{})
		now := lockfile.Pin{Digest: Digest(data)}.Short()
		return Newest{Allowed: now, Latest: now}, err
	}})
}

// IsHTTP reports whether an address starts with https:// or http://.
func IsHTTP(address string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(address), "://")
	return found && (scheme == "https" || scheme == "http")
}

// StatusError is an HTTP status other than 200.
type StatusError int

func (s StatusError) Error() string {
	return fmt.Sprintf("the server answers %d %s", int(s), http.StatusText(int(s)))
}

// Do sends a request, and reads a body of at most limit bytes. Its errors do not quote the address.
func Do(client *http.Client, request *http.Request, limit int64) ([]byte, error) {
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, StatusError(response.StatusCode)
	}
	if response.ContentLength > limit {
		return nil, ErrTooLarge(limit)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if err != nil {
		return nil, fmt.Errorf("the download failed after %d bytes: %w", len(data), err)
	}
	if int64(len(data)) > limit {
		return nil, ErrTooLarge(limit)
	}
	return data, nil
}

// ErrTooLarge is the error for a download of more than limit bytes.
func ErrTooLarge(limit int64) error {
	return fmt.Errorf("the download is %w of %d MiB", userfile.ErrLimit, limit>>20)
}
