package chart

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	oci "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	helmregistry "helm.sh/helm/v3/pkg/registry"

	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/lockfile"
)

var offered = []string{"1.1.0", "1.10.0", "1.10.1", "2.0.0+build"}

// host serves the offered versions of the chart "db" on loopback.
type host struct {
	*httptest.Server
	repo        string
	locked, cut atomic.Bool
}

func (h *host) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); h.locked.Load() && user+":"+password != "me:hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if r.Method == http.MethodGet && (strings.HasSuffix(r.URL.Path, ".tgz") || strings.Contains(r.URL.Path, "/blobs/")) {
			if h.cut.Load() {
				whole := httptest.NewRecorder()
				next.ServeHTTP(whole, r)
				_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()-4])
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (h *host) source(version string) Source {
	if strings.HasPrefix(h.repo, ociScheme) {
		return Source{Chart: h.repo + "/db", Version: version}
	}
	return Source{Chart: "db", Repo: h.repo, Version: version}
}

func repositoryFiles(t *testing.T) http.Handler {
	files := tree{"stable/index.yaml": "entries:\n  db:\n"}
	for i, version := range offered {
		archive, digest := packed(t, "db", version), ""
		if i > 0 {
			digest = fmt.Sprintf("%x", sha256.Sum256([]byte(archive)))
		}
		files["stable/files/"+version+".tgz"] = archive
		files["stable/index.yaml"] += fmt.Sprintf("  - {version: %s, digest: '%s', urls: [files/%[1]s.tgz]}\n", version, digest)
	}
	return http.FileServer(http.Dir(write(t, files)))
}

func startRepository(t *testing.T) *host {
	h := &host{}
	h.Server = httptest.NewServer(h.guard(repositoryFiles(t)))
	t.Cleanup(h.Close)
	h.repo = h.URL + "/stable"
	return h
}

func startRegistry(t *testing.T) *host {
	h := &host{}
	h.Server = httptest.NewServer(h.guard(registry.New(registry.Logger(log.New(io.Discard, "", 0)))))
	t.Cleanup(h.Close)
	h.repo = ociScheme + h.Listener.Addr().String() + "/stable"
	for _, version := range offered {
		artifact, err := mutate.AppendLayers(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), helmregistry.ConfigMediaType),
			static.NewLayer([]byte(packed(t, "db", version)), helmregistry.ChartLayerMediaType))
		must(t, err)
		tag, err := name.NewTag(strings.TrimPrefix(h.repo, ociScheme) + "/db:" + strings.ReplaceAll(version, "+", "_"))
		must(t, err)
		must(t, oci.Write(tag, artifact))
	}
	return h
}

// newHome gives the test an empty cache and no logins. It returns a function that lists the cache.
func newHome(t *testing.T) (cached func() []string) {
	home := t.TempDir()
	for _, variable := range []string{"HOME", "LocalAppData", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "HELM_CONFIG_HOME", "DOCKER_CONFIG"} {
		t.Setenv(variable, home)
	}
	for _, variable := range []string{"HELM_REPOSITORY_CONFIG", "HELM_REGISTRY_CONFIG", "REGISTRY_AUTH_FILE"} {
		t.Setenv(variable, "")
	}
	return func() []string {
		root, _ := os.UserCacheDir()
		entries, _ := filepath.Glob(filepath.Join(root, "alchemy", "sources", "sha256", "*"))
		return entries
	}
}

// logIn stores what `helm repo add` and `helm registry login` would.
func (h *host) logIn(t *testing.T, password string) {
	t.Setenv("HELM_CONFIG_HOME", write(t, tree{
		"repositories.yaml":    fmt.Sprintf("repositories: [{name: mine, url: '%s/', username: me, password: %s}]", h.repo, password),
		"registry/config.json": fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, h.Listener.Addr(), base64.StdEncoding.EncodeToString([]byte("me:"+password))),
	}))
}

func onEachHost(t *testing.T, test func(t *testing.T, h *host, cached func() []string)) {
	for kind, start := range map[string]func(*testing.T) *host{"repository": startRepository, "registry": startRegistry} {
		t.Run(kind, func(t *testing.T) {
			cached := newHome(t)
			test(t, start(t), cached)
		})
	}
}

func TestCachedChartNeedsNoServer(t *testing.T) {
	onEachHost(t, func(t *testing.T, h *host, _ func() []string) {
		var reports atomic.Int32
		var group sync.WaitGroup
		fetcher := fetch.New(fetch.Options{Progress: func(string) { reports.Add(1) }})
		for range 4 {
			group.Go(func() {
				if _, version, err := Load(t.Context(), h.source("2.0.0+build"), fetcher); err != nil || version != "2.0.0+build" {
					t.Errorf("got %q, %v", version, err)
				}
			})
		}
		group.Wait()
		equal(t, reports.Load(), 1)
		h.Close()
		equal(t, loadNames(t, h.source("2.0.0+build")), "db-2.0.0+build")
		wantError(t, loadError(t, h.source("1.1.0")), "cannot fetch chart db 1.1.0 from "+h.repo)
	})
}

func TestHelmsCredentialsAreUsed(t *testing.T) {
	onEachHost(t, func(t *testing.T, h *host, _ func() []string) {
		h.locked.Store(true)
		wantError(t, loadError(t, h.source("1.1.0")), "with `helm re")
		h.logIn(t, "wrong")
		wantError(t, loadError(t, h.source("1.1.0")), "with `helm re")
		h.logIn(t, "hunter2")
		equal(t, loadNames(t, h.source("1.1.0")), "db-1.1.0")
		equal(t, loadNames(t, Source{Chart: "db", Repo: "mine", Version: "1.10.1"}), "db-1.10.1")
		h.Close()
		equal(t, loadNames(t, h.source("1.1.0")), "db-1.1.0")
	})
}

func TestVersionIsExact(t *testing.T) {
	onEachHost(t, func(t *testing.T, h *host, _ func() []string) {
		equal(t, loadNames(t, h.source("1.10")), "db-1.10.0")
		wantError(t, loadError(t, h.source("3.0.0")), "no such version; the newest are: 2.0.0+build, 1.10.1, 1.10.0, 1.1.0")
		wantError(t, loadError(t, h.source("2.0.0+other")), "no such version")
		wantError(t, loadError(t, h.source("2.0.0")), "no such version")
		wantError(t, loadError(t, h.source("^1.1")), "run `alchemy lock`")
		wantError(t, loadError(t, h.source("")), "run `alchemy lock`")
		wantError(t, loadError(t, h.source("newest")), "neither a version")
		wantError(t, loadError(t, Source{Chart: "absent", Repo: h.repo, Version: "1.0.0"}), "has no chart of that name")
	})
}

func TestCacheHoldsOnlyWholeArchives(t *testing.T) {
	onEachHost(t, func(t *testing.T, h *host, cached func() []string) {
		h.cut.Store(true)
		wantError(t, loadError(t, h.source("1.1.0")), "cannot fetch")
		wantError(t, loadError(t, h.source("1.10.0")), "cannot fetch")
		equal(t, cached(), nil)
		h.cut.Store(false)
		equal(t, loadNames(t, h.source("1.1.0")), "db-1.1.0")
		must(t, os.Truncate(cached()[0], 20))
		equal(t, loadNames(t, h.source("1.1.0")), "db-1.1.0")
	})
}

func TestRemoteDependencyHonoursTheLock(t *testing.T) {
	onEachHost(t, func(t *testing.T, h *host, _ func() []string) {
		dependencies := func(version string) string {
			return fmt.Sprintf("dependencies: [{name: db, version: %s, repository: '%s'}]", version, h.repo)
		}
		app := chartFile("app", "1.0.0") + dependencies("1.x")
		dir := write(t, tree{
			"free/Chart.yaml":   app,
			"locked/Chart.yaml": app, "locked/Chart.lock": dependencies("1.1.0"),
			"stale/Chart.yaml": app, "stale/Chart.lock": dependencies("0.9.0"),
		})
		for range 2 {
			wantError(t, loadError(t, Source{Dir: dir, Chart: "./free"}), "run `alchemy lock`")
			equal(t, loadNames(t, Source{Dir: dir, Chart: "./locked"}), "db-1.1.0")
			h.Close()
		}
		wantError(t, loadError(t, Source{Dir: dir, Chart: "./stale"}), "run `helm dependency update`")
		left, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
		equal(t, len(left), 5)
	})
}

func TestRepositoryWithItsOwnCA(t *testing.T) {
	newHome(t)
	server := httptest.NewTLSServer(repositoryFiles(t))
	defer server.Close()
	ca := filepath.Join(write(t, tree{"ca": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}), "ca")
	t.Setenv("HELM_CONFIG_HOME", write(t, tree{"repositories.yaml": fmt.Sprintf("repositories: [{url: '%s/stable', caFile: %q}]", server.URL, ca)}))
	equal(t, loadNames(t, Source{Chart: "db", Repo: server.URL + "/stable", Version: "1.1.0"}), "db-1.1.0")
}

func TestPasswordStaysWithItsServer(t *testing.T) {
	newHome(t)
	other := startRepository(t)
	other.locked.Store(true)
	index := fmt.Sprintf("entries: {db: [{version: 1.1.0, urls: ['%s/files/1.1.0.tgz']}]}", other.repo)
	h := &host{Server: httptest.NewServer(http.FileServer(http.Dir(write(t, tree{"index.yaml": index}))))}
	defer h.Close()
	h.repo = h.URL
	h.logIn(t, "hunter2")
	wantError(t, loadError(t, h.source("1.1.0")), "401")
	err := loadError(t, Source{Chart: "db", Repo: "http://me:hunter2@" + h.Listener.Addr().String() + "/absent?token=hunter2", Version: "1.1.0"})
	if wantError(t, err, "404"); strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the password is in %q", err)
	}
}

func TestDigestPinsTheArchiveToTrust(t *testing.T) {
	newHome(t)
	archive, listed := packed(t, "db", "1.0.0"), "sha256:"+strings.Repeat("0", 64)
	actual := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(archive)))
	server := httptest.NewServer(http.FileServer(http.Dir(write(t, tree{
		"db.tgz": archive, "index.yaml": "entries: {db: [{version: 1.0.0, digest: '" + listed + "', urls: [db.tgz]}]}",
	}))))
	defer server.Close()
	load := func(digest string) error {
		_, _, err := Load(t.Context(), Source{Chart: "db", Repo: server.URL, Version: "1.0.0", Digest: digest}, fetch.New(fetch.Options{}))
		return err
	}
	must(t, load(actual))
	wantError(t, load(""), "has the digest "+actual+", but index.yaml gives "+listed+": if you trust the archive, set `digest: "+actual+"`")
	wantError(t, load(listed), "has the digest "+actual+", but the resource's digest is "+listed)
}

func TestRangeResolvesToItsPin(t *testing.T) {
	onEachHost(t, func(t *testing.T, h *host, _ func() []string) {
		for wanted, want := range map[string]fetch.Newest{
			"^1.1":  {Allowed: "1.10.1", Latest: "2.0.0+build", Raised: "^2.0.0+build"},
			"1.1.0": {Allowed: "1.1.0", Latest: "2.0.0+build", Raised: "2.0.0+build"},
			"1.1.x": {Allowed: "1.1.0", Latest: "2.0.0+build", Raised: "2.0.x"},
			"":      {Allowed: "2.0.0+build", Latest: "2.0.0+build"},
		} {
			fetcher := fetch.New(fetch.Options{Resolve: true})
			_, version, err := Load(t.Context(), h.source(wanted), fetcher)
			must(t, err)
			equal(t, version, want.Allowed)
			newest, err := fetcher.Uses()[0].Newest(t.Context())
			must(t, err)
			equal(t, newest, want)
		}
		newHome(t)
		load := func(pin lockfile.Pin) (string, error) {
			pins := lockfile.Pins{{Chart: "db", Repo: h.repo, Range: "^1.1"}: pin}
			_, version, err := Load(t.Context(), h.source("^1.1"), fetch.New(fetch.Options{Pins: pins}))
			return version, err
		}
		_, err := load(lockfile.Pin{Version: "1.10.0", Digest: fetch.Digest([]byte("another archive"))})
		wantError(t, err, "has changed since it was locked")
		version, err := load(lockfile.Pin{Version: "1.10.0", Digest: fetch.Digest([]byte(packed(t, "db", "1.10.0")))})
		must(t, err)
		equal(t, version, "1.10.0")
	})
}
