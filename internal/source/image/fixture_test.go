package image

import (
	"archive/tar"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/schema"
)

func TestMain(m *testing.M) {
	if os.Getenv(placeholderLog) != "" {
		os.Exit(placeholderBuilder())
	}
	// No test reads the user's Docker credentials.
	dir, err := os.MkdirTemp("", "docker-config-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte("{}"), 0o600); err != nil {
		log.Fatal(err)
	}
	os.Setenv("DOCKER_CONFIG", dir)
	m.Run()
}

type files map[string]string

var (
	goSource = schema.ImageSource{Main: "./cmd/api", BaseImage: "scratch", Platform: "linux/amd64"}
	goFiles  = files{
		"go.mod": "module example.test/app\n\ngo 1.22\n\nrequire example.test/lib v0.0.0\n\nreplace example.test/lib => ./lib\n",
		"cmd/api/main.go": `package main

import (
	"example.test/app/greeting"
	"example.test/lib"
)

func main() { println(greeting.Text, lib.Name) }
`,
		"greeting/greeting.go": "package greeting\n\nimport _ \"embed\"\n\n//go:embed text.txt\nvar Text string\n",
		"greeting/text.txt":    "hello",
		"lib/go.mod":           "module example.test/lib\n\ngo 1.22\n",
		"lib/lib.go":           "package lib\n\nconst Name = \"world\"\n",
	}

	scriptSource = schema.ImageSource{Main: "./src/api.ts", BaseImage: "scratch", Platform: "linux/amd64"}
	scriptFiles  = files{
		"src/api.ts":                    "import {text} from './greeting'\nimport dep from 'dep'\nconst n: number = 1\nconsole.log(text, dep, n)\n",
		"src/greeting.ts":               "export const text = 'hello'\n",
		"node_modules/dep/package.json": `{"main": "lib.js"}`,
		"node_modules/dep/lib.js":       "module.exports = require('os').EOL + 'from dep'\n",
	}

	contextSource = schema.ImageSource{Context: "./api", BuildArgs: map[string]string{"A": "1"}, Platform: "linux/amd64"}
	contextFiles  = files{
		"api/Dockerfile":    "FROM scratch\nCOPY . /\n",
		"api/.dockerignore": "\ufeff# notes\r\n**/*.log\r\ntmp\r\n!tmp/keep\r\nDockerfile\r\n.dockerignore\r\n",
		"api/app.txt":       "one",
		"api/tmp/keep":      "kept",
	}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f files) write(t *testing.T, dir string) {
	t.Helper()
	for name, content := range f {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

// checkout writes each set of files over the last, in a folder with an awkward name.
func checkout(t *testing.T, sets ...files) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my café & co")
	for _, set := range sets {
		set.write(t, dir)
	}
	return dir
}

func fingerprinted(t *testing.T, dir string, s schema.ImageSource) schema.ImageSource {
	t.Helper()
	var err error
	s.Fingerprint, err = Fingerprint(t.Context(), dir, s)
	must(t, err)
	return s
}

// startRegistry returns a registry's address. With a password, it admits only the user "me".
func startRegistry(t *testing.T, password string) string {
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); password != "" && (user != "me" || given != password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "who are you", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// pushed builds s, and reads the image back from the registry.
func pushed(t *testing.T, dir string, s schema.ImageSource, host string) (string, v1.Image) {
	t.Helper()
	reference, err := Push(t.Context(), dir, fingerprinted(t, dir, s), cluster.Repository{Address: host + "/app"}, nil)
	must(t, err)
	digest, err := name.NewDigest(reference)
	must(t, err)
	img, err := remote.Image(digest)
	must(t, err)
	return reference, img
}

func fileIn(t *testing.T, img v1.Image, name string) string {
	t.Helper()
	flat := mutate.Extract(img)
	defer flat.Close()
	for archive := tar.NewReader(flat); ; {
		header, err := archive.Next()
		if err != nil {
			t.Fatalf("looking for %s: %v", name, err)
		}
		if header.Name == name {
			content, err := io.ReadAll(archive)
			must(t, err)
			return string(content)
		}
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}
