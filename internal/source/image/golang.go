package image

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/alchemy/alchemy/schema"
)

const defaultGoBase = "gcr.io/distroless/static-debian13:nonroot"

// goProgram is a Go main package.
type goProgram struct {
	written, dir string
	base         base
}

func openGo(s schema.ImageSource, dir string, platform v1.Platform) (source, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, fmt.Errorf("main %s is taken for a Go package, which needs Go installed: %w", s.Main, err)
	}
	b, err := parseBase(cmp.Or(s.BaseImage, defaultGoBase), platform)
	return goProgram{s.Main, dir, b}, err
}

// command replaces the user's GOFLAGS and CPU levels, so that the same source gives the same program on every machine.
func (g goProgram) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := command(ctx, g.dir, "go", args...)
	platform := g.base.platform
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOFLAGS=-trimpath -buildvcs=false",
		"GOOS="+platform.OS, "GOARCH="+platform.Architecture)
	switch platform.Architecture {
	case "amd64":
		cmd.Env = append(cmd.Env, "GOAMD64="+cmp.Or(platform.Variant, "v1"))
	case "arm":
		cmd.Env = append(cmd.Env, "GOARM="+strings.TrimPrefix(cmp.Or(platform.Variant, "v7"), "v"))
	case "arm64":
		cmd.Env = append(cmd.Env, "GOARM64=v8.0")
	}
	return cmd
}

func (g goProgram) build(ctx context.Context, w buildEnv) (v1.Image, error) {
	w.progress("building " + g.written + " with go")
	binary := filepath.Join(w.dir, "main")
	// The build ID hashes the source, so it would make a new image out of a reworded comment.
	if err := run(ctx, g.command(ctx, "build", "-ldflags=-buildid=", "-o", binary, ".")); err != nil {
		return nil, fmt.Errorf("in %s: %w", g.written, err) // The compiler's paths start from there.
	}
	content, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	return g.base.with(ctx, w, program{name: "main", content: content})
}

// goPackage is the part of the output of go list that says what the compiler reads.
type goPackage struct {
	ImportPath, Name, Dir, DefaultGODEBUG          string
	Standard                                       bool
	GoFiles, SFiles, HFiles, SysoFiles, EmbedFiles []string
	Module                                         struct {
		Path, Version, Sum, GoMod, GoVersion string
		Main                                 bool
	}
}

const goPackageFields = "ImportPath,Name,Dir,DefaultGODEBUG,Standard,GoFiles,SFiles,HFiles,SysoFiles,EmbedFiles,Module"

// packages lists all that the program imports, and the program itself last.
func (g goProgram) packages(ctx context.Context) ([]goPackage, error) {
	var listing bytes.Buffer
	cmd := g.command(ctx, "list", "-deps", "-pgo=off", "-json="+goPackageFields, ".")
	cmd.Stdout = &listing
	if err := run(ctx, cmd); err != nil {
		return nil, fmt.Errorf("main %s is a folder or a .go file, so it is read as a Go package: %w", g.written, err)
	}
	var packages []goPackage
	for decoder := json.NewDecoder(&listing); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		packages = append(packages, p)
	}
	if len(packages) == 0 || packages[len(packages)-1].Name != "main" {
		return nil, fmt.Errorf("main %s is not a Go program: its package is not named main", g.written)
	}
	return packages, nil
}

// inputs leaves out the standard library, so that teammates with different releases of Go see no change.
func (g goProgram) inputs(ctx context.Context, in *inputs) error {
	packages, err := g.packages(ctx)
	if err != nil {
		return err
	}
	in.add("go", g.base.written, g.base.platform.String())
	modules := map[string]bool{}
	for _, p := range packages {
		if p.Standard {
			continue
		}
		if err := p.addSources(in); err != nil {
			return err
		}
		if p.Module.Main && !modules[p.Module.Path] {
			modules[p.Module.Path] = true
			if err := p.addLockFiles(in); err != nil {
				return err
			}
		}
	}
	return in.addFileIfPresent("profile", filepath.Join(g.dir, "default.pgo"))
}

func (p goPackage) addSources(in *inputs) error {
	in.add("package", p.ImportPath, p.Module.Version, p.Module.Sum, p.Module.GoVersion, p.DefaultGODEBUG)
	if p.Module.Sum != "" {
		return nil // The checksum stands for a downloaded module's files.
	}
	for _, file := range slices.Concat(p.GoFiles, p.SFiles, p.HFiles, p.SysoFiles, p.EmbedFiles) {
		if err := in.addFile(filepath.ToSlash(file), filepath.Join(p.Dir, file)); err != nil {
			return err
		}
	}
	return nil
}

func (p goPackage) addLockFiles(in *inputs) error {
	if err := in.addFile("go.mod", p.Module.GoMod); err != nil {
		return err
	}
	return in.addFileIfPresent("go.sum", filepath.Join(filepath.Dir(p.Module.GoMod), "go.sum"))
}
