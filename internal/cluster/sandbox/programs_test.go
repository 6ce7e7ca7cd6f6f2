package sandbox

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

// releases serves an envtest index and its archive.
type releases struct {
	installer
	downloads atomic.Int32
	truncate  atomic.Bool
}

func executable(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

func serveReleases(t *testing.T) *releases {
	emptyCache(t)
	t.Setenv("KUBEBUILDER_ASSETS", "")
	t.Setenv("PATH", "")

	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	entries := tar.NewWriter(zipped)
	for _, name := range []string{"controller-tools/envtest/" + executable(etcdName), "../../" + executable(apiServerName), "kubectl"} {
		must(t, entries.WriteHeader(&tar.Header{Name: name, Mode: 0o555}))
	}
	must(t, errors.Join(entries.Close(), zipped.Close()))

	r := &releases{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/index" {
			fmt.Fprintf(w, "releases:\n  %s:\n    %s:\n      hash: %x\n      selfLink: http://%s/archive\n",
				envtestVersion, envtestArchive, sha512.Sum512(archive.Bytes()), request.Host)
			return
		}
		r.downloads.Add(1)
		data := archive.Bytes()
		if r.truncate.Load() {
			data = data[:len(data)/2]
		}
		_, _ = w.Write(data)
	}))
	t.Cleanup(server.Close)
	r.installer = installer{index: server.URL + "/index", progress: func(string) {}}
	return r
}

func folderOfPrograms(t *testing.T, programs ...string) string {
	dir := t.TempDir()
	for _, program := range programs {
		must(t, os.WriteFile(filepath.Join(dir, executable(program)), nil, 0o755))
	}
	return dir
}

func TestProgramsComeFromTheFirstPlaceThatHasBoth(t *testing.T) {
	r := serveReleases(t)
	assets, path := folderOfPrograms(t, etcdName, apiServerName), folderOfPrograms(t, etcdName, apiServerName)
	t.Setenv("PATH", path)
	for set, want := range map[string]string{assets: assets, folderOfPrograms(t, etcdName): path} {
		t.Setenv("KUBEBUILDER_ASSETS", set)
		programs, err := r.find(t.Context())
		must(t, err)
		if filepath.Dir(programs.Etcd) != want || filepath.Dir(programs.APIServer) != want || programs.Controllers != "" {
			t.Errorf("got %+v, want those in %s", programs, want)
		}
	}
}

func TestConcurrentInstallsDownloadOnce(t *testing.T) {
	r := serveReleases(t)
	var lines atomic.Int32
	r.progress = func(string) { lines.Add(1) }
	var racers errgroup.Group
	for range 4 {
		racers.Go(func() error {
			programs, err := r.find(t.Context())
			if err == nil {
				_, err = os.Stat(programs.APIServer)
			}
			return err
		})
	}
	must(t, racers.Wait())
	if r.downloads.Load() != 1 || lines.Load() != 1 {
		t.Errorf("%d downloads and %d progress lines, want one of each", r.downloads.Load(), lines.Load())
	}
}

func TestACutDownloadLeavesNothingInTheCache(t *testing.T) {
	r := serveReleases(t)
	r.truncate.Store(true)
	if _, err := r.find(t.Context()); err == nil || !strings.Contains(err.Error(), "checksum") || !strings.Contains(err.Error(), "KUBEBUILDER_ASSETS") {
		t.Fatalf("got %v", err)
	}
	r.truncate.Store(false)
	_, err := r.find(t.Context())
	must(t, err)
	if r.downloads.Load() != 2 {
		t.Errorf("%d downloads, want 2", r.downloads.Load())
	}
}
