package dockerlogin

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
)

func TestDockerHubsLoginIsFoundUnderEachOfItsNames(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	config := `{"auths": {"https://index.docker.io/v1/": {"username": "hub", "password": "x"}}}`
	if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	for host, want := range map[string]string{"docker.io": "hub", "index.docker.io": "hub", "registry-1.docker.io": "hub", "registry.example.com": ""} {
		repository, _ := name.NewRepository(host + "/a/b")
		login, err := Keychain{}.Resolve(repository)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := login.Authorization(); got.Username != want {
			t.Errorf("%s: got the user %q, want %q", host, got.Username, want)
		}
	}
}
