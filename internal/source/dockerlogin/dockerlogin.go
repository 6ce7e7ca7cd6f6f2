// Package dockerlogin finds the credentials that `docker login` stored.
package dockerlogin

import (
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// Keychain is Docker's logins. It knows Docker Hub under each of its names.
type Keychain struct{}

// Resolve implements authn.Keychain.
func (Keychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	login, err := authn.DefaultKeychain.Resolve(target)
	if err != nil || login != authn.Anonymous || !isHub(target) {
		return login, err
	}
	hub, err := name.NewRegistry(name.DefaultRegistry)
	if err != nil {
		return nil, err
	}
	return authn.DefaultKeychain.Resolve(hub)
}

// isHub reports whether the target is on Docker Hub, whose login is stored under authn.DefaultAuthKey.
func isHub(target authn.Resource) bool {
	return target.RegistryStr() == name.DefaultRegistry || target.RegistryStr() == "registry-1.docker.io"
}
