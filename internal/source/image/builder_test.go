package image

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/alchemy/alchemy/internal/cluster"
)

const (
	placeholderLog     = "STAND_IN_LOG"
	placeholderFailing = "STAND_IN_FAILING"
)

// placeholderBuilder is the test program when it is run under a builder's name.
func placeholderBuilder() int {
	program, verb := filepath.Base(os.Args[0]), os.Args[1]
	if strings.Contains(os.Getenv(placeholderFailing), program+" "+verb) {
		fmt.Fprintln(os.Stderr, "the own words of", program)
		return 1
	}
	var err error
	stored := os.Getenv(placeholderLog) + ".image"
	switch verb {
	case "build":
		if slices.Contains(os.Args, "--load") && strings.Contains(os.Getenv(placeholderFailing), "buildx") {
			return 125
		}
		err = os.WriteFile(os.Getenv(placeholderLog), []byte(program+"\n"+strings.Join(os.Args[1:], "\n")), 0o600)
		// Docker finds the image only by its tag, as with the containerd store.
		if program == "docker" {
			err = errors.Join(err, os.WriteFile(stored, []byte(os.Args[slices.Index(os.Args, "--tag")+1]), 0o600))
		} else {
			err = errors.Join(err, os.WriteFile(stored, []byte("sha256:abc"), 0o600),
				os.WriteFile(os.Args[slices.Index(os.Args, "--iidfile")+1], []byte("sha256:abc\n"), 0o600))
		}
	case "save", "push", "rmi":
		if image, _ := os.ReadFile(stored); !slices.Contains(os.Args, string(image)) {
			return 1
		}
		if err = writePlaceholderImage(); verb == "rmi" {
			err = os.Remove(stored)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func writePlaceholderImage() error {
	layer, err := program{name: "built", content: []byte("by the builder")}.layer(types.DockerManifestSchema2)
	if err != nil {
		return err
	}
	img, err := mutate.AppendLayers(empty.Image, layer)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(archiveFile, name.MustParseReference("built"), img)
}

// onlyBuilders leaves nothing on PATH but placeholders, and returns the file that gets a build's arguments.
func onlyBuilders(t *testing.T, failing string, programs ...string) string {
	self, err := os.Executable()
	must(t, err)
	dir := t.TempDir()
	for _, program := range programs {
		must(t, os.Symlink(self, filepath.Join(dir, program)))
	}
	t.Setenv("PATH", dir)
	t.Setenv(placeholderLog, filepath.Join(dir, "log"))
	t.Setenv(placeholderFailing, failing)
	return filepath.Join(dir, "log")
}

func TestFirstWorkingBuilderGetsArgumentsAsWritten(t *testing.T) {
	host, s := startRegistry(t, ""), contextSource
	s.BuildArgs = map[string]string{"NOTE": `$(date); "a b", c`}
	for want, failing := range map[string]string{"docker": "", "podman": "docker info", "buildah": "docker info, podman info"} {
		log := onlyBuilders(t, failing, "docker", "podman", "buildah")
		dir, err := filepath.EvalSymlinks(checkout(t, contextFiles))
		must(t, err)
		_, img := pushed(t, dir, s, host)
		if got := fileIn(t, img, "app/built"); got != "by the builder" {
			t.Errorf("the image holds %q", got)
		}
		logged, err := os.ReadFile(log)
		must(t, err)
		args := strings.Split(string(logged), "\n")
		if args[0] != want || args[len(args)-1] != filepath.Join(dir, "api") ||
			!slices.Contains(args, "--build-arg=NOTE="+s.BuildArgs["NOTE"]) ||
			slices.Contains(args, "--ignorefile") == (want == "docker") ||
			slices.Contains(args, "--load") != (want == "docker") || strings.Contains(string(logged), "--format\ndocker") == (want == "docker") {
			t.Errorf("want a build by %s, got %q", want, args)
		}
	}
}

func TestDockerWithNoBuildxBuildsAndNoTagStays(t *testing.T) {
	log := onlyBuilders(t, "buildx", "docker")
	pushed(t, checkout(t, contextFiles), contextSource, startRegistry(t, ""))
	if tag, err := os.ReadFile(log + ".image"); err == nil {
		t.Errorf("the tag %s is still there", tag)
	}
}

func TestBuilderFailures(t *testing.T) {
	dir := checkout(t, contextFiles)
	s, to := fingerprinted(t, dir, contextSource), cluster.Repository{Address: startRegistry(t, "") + "/app"}

	onlyBuilders(t, "docker info", "docker")
	_, err := Push(t.Context(), dir, s, to, nil)
	wantError(t, err, "none of them works", "the own words of docker", "podman is not on PATH", "buildah is not on PATH")

	onlyBuilders(t, "podman build", "podman", "buildah")
	_, err = Push(t.Context(), dir, s, to, nil)
	wantError(t, err, "podman build", "the own words of podman")
}
