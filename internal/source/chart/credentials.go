package chart

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"helm.sh/helm/v3/pkg/helmpath"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/internal/source/dockerlogin"
)

// repositoryLogin is one entry of Helm's repositories.yaml.
type repositoryLogin struct {
	Name, URL, Username, Password string
	CertFile, KeyFile, CAFile     string
	InsecureSkipTLSVerify         bool `json:"insecure_skip_tls_verify"`
	PassCredentialsAll            bool `json:"pass_credentials_all"`
}

func findLogin(matches func(repositoryLogin) bool) (login repositoryLogin, found bool, err error) {
	file := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return login, false, err
	}
	var stored struct{ Repositories []repositoryLogin }
	if err := yaml.Unmarshal(text, &stored); err != nil {
		return login, false, fmt.Errorf("cannot read %s: %w", file, err)
	}
	if i := slices.IndexFunc(stored.Repositories, matches); i >= 0 {
		return stored.Repositories[i], true, nil
	}
	return login, false, nil
}

// repositoryAddress takes an address, or the name that `helm repo add` gave one.
func repositoryAddress(repo string) (string, error) {
	if scheme, _, ok := strings.Cut(repo, "://"); ok && slices.Contains([]string{"http", "https", "oci"}, scheme) {
		return strings.TrimRight(repo, "/"), nil
	}
	alias := strings.TrimPrefix(strings.TrimPrefix(repo, "@"), "alias:")
	login, found, err := findLogin(func(l repositoryLogin) bool { return l.Name == alias })
	if err == nil && !found {
		err = fmt.Errorf("the repository %q is neither an https://, http:// or oci:// address nor a name from `helm repo add`", repo)
	}
	return strings.TrimRight(login.URL, "/"), err
}

func (l repositoryLogin) tlsConfig() (*tls.Config, error) {
	settings := &tls.Config{InsecureSkipVerify: l.InsecureSkipTLSVerify}
	if l.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(l.CertFile, l.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("the certificate of the Helm repository %s: %w", l.Name, err)
		}
		settings.Certificates = []tls.Certificate{certificate}
	}
	if l.CAFile != "" {
		authorities, err := os.ReadFile(l.CAFile)
		if err != nil {
			return nil, fmt.Errorf("the CA of the Helm repository %s: %w", l.Name, err)
		}
		settings.RootCAs = x509.NewCertPool()
		settings.RootCAs.AppendCertsFromPEM(authorities)
	}
	return settings, nil
}

// helmKeychain has the logins of `helm registry login`.
type helmKeychain struct{}

func (helmKeychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	path := cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json"))
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return authn.Anonymous, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	logins, err := config.LoadFromReader(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	host := target.RegistryStr()
	if dockerlogin.IsHub(target) {
		host = authn.DefaultAuthKey
	}
	login, err := logins.GetAuthConfig(host)
	if err != nil {
		return nil, err
	}
	found := authn.AuthConfig{Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken, RegistryToken: login.RegistryToken}
	if found == (authn.AuthConfig{}) {
		return authn.Anonymous, nil
	}
	return authn.FromConfig(found), nil
}
