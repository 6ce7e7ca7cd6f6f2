package image

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/alchemy/alchemy/internal/cluster"
)

func TestGoImageIsStaticAndReproducible(t *testing.T) {
	host := startRegistry(t, "")
	first, img := pushed(t, checkout(t, goFiles), goSource, host)

	binary, err := elf.NewFile(strings.NewReader(fileIn(t, img, "app/main")))
	must(t, err)
	if binary.Machine != elf.EM_X86_64 || binary.Section(".interp") != nil {
		t.Errorf("the program is for %s, or needs a loader", binary.Machine)
	}
	file, err := img.ConfigFile()
	must(t, err)
	if c := file.Config; !slices.Equal(c.Entrypoint, []string{"/app/main"}) || c.User != nonRootUser || file.Platform().String() != "linux/amd64" {
		t.Errorf("the image's configuration is %+v", file)
	}

	t.Setenv("GOFLAGS", "-ldflags=-s -tags=mine")
	t.Setenv("GOAMD64", "v3")
	reworded := files{"lib/lib.go": goFiles["lib/lib.go"] + "\n// A comment.\n"}
	if second, _ := pushed(t, checkout(t, goFiles, reworded), goSource, host); second != first {
		t.Errorf("the same program gave %s, then %s", first, second)
	}
}

func TestScriptImage(t *testing.T) {
	host := startRegistry(t, "")
	for _, c := range []struct{ last, want string }{
		{"if (require.main === module) console.log('started')", "app/main.cjs"},
		{"await Promise.resolve()", "app/main.mjs"},
		{"console.log(import.meta.url)", "app/main.mjs"},
	} {
		entry := files{"src/api.ts": scriptFiles["src/api.ts"] + c.last}
		first, img := pushed(t, checkout(t, scriptFiles, entry), scriptSource, host)
		if bundle := fileIn(t, img, c.want); !strings.Contains(bundle, "from dep") || strings.Contains(bundle, ": number") {
			t.Errorf("the bundle lacks the dependency, or still has types:\n%s", bundle)
		}
		if second, _ := pushed(t, checkout(t, scriptFiles, entry), scriptSource, host); second != first {
			t.Errorf("the same program gave %s, then %s", first, second)
		}
	}
}

func TestBaseImage(t *testing.T) {
	host := startRegistry(t, "")
	tag := func(repository string) name.Tag {
		tag, err := name.NewTag(host + "/" + repository)
		must(t, err)
		return tag
	}
	var index v1.ImageIndex = empty.Index
	for architecture, entrypoint := range map[string]string{"amd64": "entrypoint.sh", "arm64": "/nodejs/bin/node"} {
		file := &v1.ConfigFile{OS: "linux", Architecture: architecture, Config: v1.Config{
			Entrypoint: []string{entrypoint}, Cmd: []string{"old"}, User: "1000", Env: []string{"ARCH=" + architecture},
		}}
		img, err := mutate.ConfigFile(mutate.MediaType(empty.Image, types.OCIManifestSchema1), file)
		must(t, err)
		must(t, remote.Write(tag(architecture), img))
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: file.Platform()}})
	}
	must(t, remote.WriteIndex(tag("both"), index))

	dir, s := checkout(t, scriptFiles), scriptSource
	for architecture, node := range map[string]string{"amd64": "node", "arm64": "/nodejs/bin/node"} {
		s.BaseImage, s.Platform = host+"/both", "linux/"+architecture
		_, img := pushed(t, dir, s, host)
		file, err := img.ConfigFile()
		must(t, err)
		manifest, err := img.Manifest()
		must(t, err)
		c := file.Config
		got := fmt.Sprint(c.Entrypoint, c.Cmd, c.Env, c.User, manifest.Layers[0].MediaType)
		if want := fmt.Sprint([]string{node, "/app/main.cjs"}, []string{}, []string{"ARCH=" + architecture}, "1000", types.OCILayer); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	s.BaseImage, s.Platform = host+"/both", "linux/amd64/v3"
	if _, img := pushed(t, dir, s, host); !strings.Contains(fileIn(t, img, "app/main.cjs"), "from dep") {
		t.Error("the image for a CPU level lacks the program")
	}
	for base, want := range map[string]string{"arm64": "it is for linux/arm64, but platform is linux/amd64", "absent": "NAME_UNKNOWN"} {
		s.BaseImage, s.Platform = host+"/"+base, "linux/amd64"
		_, err := Push(t.Context(), dir, fingerprinted(t, dir, s), cluster.Repository{Address: host + "/app"}, nil)
		wantError(t, err, "baseImage "+s.BaseImage, want)
	}
}

func TestCredentials(t *testing.T) {
	host, dir := startRegistry(t, "sesame"), checkout(t, scriptFiles)
	push := func(auth authn.Authenticator) error {
		_, err := Push(t.Context(), dir, fingerprinted(t, dir, scriptSource), cluster.Repository{Address: host + "/app", Auth: auth}, nil)
		return err
	}
	wantError(t, push(nil), "cannot push to "+host+"/app", "docker login "+host)
	must(t, push(&authn.Basic{Username: "me", Password: "sesame"}))

	t.Setenv("DOCKER_CONFIG", checkout(t, files{"config.json": `{"auths": {"` + host + `": {"username": "me", "password": "sesame"}}}`}))
	must(t, push(nil))
}

func TestFailuresPushNothing(t *testing.T) {
	host := startRegistry(t, "")
	to := cluster.Repository{Address: host + "/app"}

	dir := checkout(t, goFiles, files{"cmd/api/main.go": "package main\n\nfunc main() { missing() }\n"})
	_, err := Push(t.Context(), dir, fingerprinted(t, dir, goSource), to, nil)
	wantError(t, err, "in ./cmd/api: go build", "main.go:3:15: undefined: missing")

	dir = checkout(t, scriptFiles)
	s := fingerprinted(t, dir, scriptSource)
	_, err = Push(t.Context(), dir, s, cluster.Repository{}, nil)
	wantError(t, err, "set cluster.registry")
	_, err = Push(t.Context(), dir, s, cluster.Repository{Address: "http://" + host + "/app"}, nil)
	wantError(t, err, "no scheme")

	editDuringBuild := func(string) { files{"src/greeting.ts": "export const text = 2"}.write(t, dir) }
	_, err = Push(t.Context(), dir, s, to, editDuringBuild)
	wantError(t, err, "source has changed")
	_, err = Push(t.Context(), dir, s, to, func(step string) { t.Errorf("a changed source got as far as %q", step) })
	wantError(t, err, "source has changed")

	registry, err := name.NewRegistry(host)
	must(t, err)
	if repositories, err := remote.Catalog(t.Context(), registry); err != nil || len(repositories) > 0 {
		t.Errorf("the registry holds %v (%v)", repositories, err)
	}
}
