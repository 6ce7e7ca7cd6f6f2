package chart

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/helmpath"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/alchemy/alchemy/internal/source/fetch"
)

// storedRepositories are the entries that `helm repo add` stored.
func storedRepositories() ([]*repo.Entry, error) {
	stored, err := repo.LoadFile(cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml")))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read Helm's repositories.yaml: %w", err)
	}
	return slices.DeleteFunc(stored.Repositories, func(e *repo.Entry) bool { return e == nil }), nil
}

// HelmRepositories lists the addresses that `helm repo add` stored.
func HelmRepositories() (addresses []string, err error) {
	entries, err := storedRepositories()
	for _, entry := range entries {
		addresses = append(addresses, strings.TrimRight(entry.URL, "/"))
	}
	return addresses, err
}

// findLogin returns the first stored entry that matches, or an empty one.
func findLogin(matches func(*repo.Entry) bool) (repo.Entry, error) {
	entries, err := storedRepositories()
	if i := slices.IndexFunc(entries, matches); i >= 0 {
		return *entries[i], nil
	}
	return repo.Entry{}, err
}

// repositoryAddress takes an address, or the name that `helm repo add` gave one.
func repositoryAddress(written string) (string, error) {
	if fetch.IsHTTP(written) || strings.HasPrefix(written, ociScheme) {
		return strings.TrimRight(written, "/"), nil
	}
	alias := strings.TrimPrefix(strings.TrimPrefix(written, "@"), "alias:")
	login, err := findLogin(func(e *repo.Entry) bool { return e.Name == alias })
	if err == nil && login.URL == "" {
		err = fmt.Errorf("the repository %q is neither an https://, http:// or oci:// address nor a name from `helm repo add`", fetch.Redact(written))
	}
	return strings.TrimRight(login.URL, "/"), err
}

// clientFor has the login's client certificate and CA.
func clientFor(login repo.Entry) (*http.Client, error) {
	settings := &tls.Config{InsecureSkipVerify: login.InsecureSkipTLSverify}
	if login.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(login.CertFile, login.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("the certificate of the Helm repository %s: %w", login.Name, err)
		}
		settings.Certificates = []tls.Certificate{certificate}
	}
	if login.CAFile != "" {
		authorities, err := os.ReadFile(login.CAFile)
		if err != nil {
			return nil, fmt.Errorf("the CA of the Helm repository %s: %w", login.Name, err)
		}
		settings.RootCAs = x509.NewCertPool()
		settings.RootCAs.AppendCertsFromPEM(authorities)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = settings
	return &http.Client{Transport: transport}, nil
}
