package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestSources runs the scripts that fetch. Each has a server at $URL for its folder www: git under /git, and files elsewhere.
// While the file www/down exists, the server fails every request. While www/cut exists, it ends each answer early.
func TestSources(t *testing.T) {
	testscript.Run(t, withSources(t, scriptParams("testdata/sources")))
}

func withSources(t *testing.T, params testscript.Params) testscript.Params {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}

	params.Cmds["commit"], params.Cmds["publish"] = commit, publish
	isolate := params.Setup
	params.Setup = func(env *testscript.Env) error {
		server := httptest.NewServer(sourceServer(git, filepath.Join(env.WorkDir, "www")))
		env.Defer(server.Close)
		env.Setenv("URL", server.URL)
		env.Setenv("HOST", server.Listener.Addr().String())
		env.Setenv("XDG_CACHE_HOME", filepath.Join(env.WorkDir, ".cache"))
		for _, name := range []string{"AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"} {
			env.Setenv("GIT_"+name, "test")
		}
		return errors.Join(isolate(env), replaceInFiles(env.WorkDir, "$URL", server.URL), replaceInFiles(env.WorkDir, "$HOST", env.Getenv("HOST")))
	}
	return params
}

func sourceServer(git, dir string) http.HandlerFunc {
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Stderr: io.Discard, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}}
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case exists("down"):
			http.Error(w, "down", http.StatusServiceUnavailable)
		case exists("cut"):
			w.Header().Set("Content-Length", "1000")
			_, _ = w.Write([]byte("apiVersion"))
		case strings.HasPrefix(r.URL.Path, "/git/"):
			backend.ServeHTTP(w, r)
		default:
			http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
		}
	}
}

// commit commits all of a folder to its branch main, and sets the tag: commit DIR [TAG]
func commit(ts *testscript.TestScript, _ bool, args []string) {
	steps := [][]string{{"init", "-q", "-b", "main"}, {"add", "-A"}, {"commit", "-q", "--allow-empty", "-m", "change"}}
	if len(args) > 1 {
		steps = append(steps, []string{"tag", "-f", "-a", "-m", "release", args[1]})
	}
	for _, step := range steps {
		ts.Check(ts.Exec("git", append([]string{"-C", args[0]}, step...)...))
	}
}

// publish adds a folder to the chart repository at $URL/charts, as a version of the chart "app": publish DIR VERSION
func publish(ts *testscript.TestScript, _ bool, args []string) {
	dir, version := ts.MkAbs(args[0]), args[1]
	ts.Check(os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: app, version: "+version+"}"), 0o600))
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	ts.Check(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text := ts.ReadFile(filepath.Join(dir, name))
		ts.Check(archive.WriteHeader(&tar.Header{Name: "app/" + name, Size: int64(len(text))}))
		_, err = archive.Write([]byte(text))
		return err
	}))
	repo := filepath.Join(ts.Getenv("WORK"), "www", "charts")
	ts.Check(errors.Join(archive.Close(), zipped.Close(), os.MkdirAll(repo, 0o700), os.WriteFile(filepath.Join(repo, version+".tgz"), packed.Bytes(), 0o600)))
	index := []byte("apiVersion: v1\nentries:\n  app:\n")
	archives, _ := filepath.Glob(filepath.Join(repo, "*.tgz"))
	for _, name := range archives {
		index = fmt.Appendf(index, "  - {name: app, version: %s, urls: [%[1]s.tgz]}\n", strings.TrimSuffix(filepath.Base(name), ".tgz"))
	}
	ts.Check(os.WriteFile(filepath.Join(repo, "index.yaml"), index, 0o600))
}
