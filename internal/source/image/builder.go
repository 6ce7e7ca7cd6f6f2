package image

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const (
	probeTimeout = 30 * time.Second
	// These are in the build's own folder, where the builder runs.
	idFile      = "image.id"
	archiveFile = "image.tar"
)

// builder is a program that builds Dockerfiles. It only builds: Alchemy pushes the result,
// so credentials and errors are the same for every source.
type builder struct {
	program string
	flags   []string
	// ignoreFlag names the ignore file to a builder that would choose another than Docker does.
	ignoreFlag string
	// build runs a build with the arguments, and writes its image to archiveFile in dir.
	build func(ctx context.Context, dir string, args []string) error
}

// builders are in the order in which they are tried. The OCI format, which the last two would write, has no SHELL.
var builders = []builder{
	{program: "docker", build: buildWithDocker},
	{program: "podman", flags: []string{"--format", "docker"}, ignoreFlag: "--ignorefile", build: buildByID("podman", func(id string) []string {
		return []string{"save", "--output", archiveFile, id}
	})},
	{program: "buildah", flags: []string{"--format", "docker", "--layers"}, ignoreFlag: "--ignorefile", build: buildByID("buildah", func(id string) []string {
		return []string{"push", id, "docker-archive:" + archiveFile}
	})},
}

// buildWithDocker needs --load, or a container driver keeps the image to itself. It needs a
// tag, since the id that a build reports is not one by which the containerd store finds the image.
func buildWithDocker(ctx context.Context, dir string, args []string) error {
	const unknownFlag = 125
	tag := "alchemy-build:" + strings.ToLower(rand.Text())
	err := run(ctx, command(ctx, dir, "docker", append([]string{"build", "--load", "--tag", tag}, args...)...))
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == unknownFlag {
		// A docker with no buildx always loads.
		err = run(ctx, command(ctx, dir, "docker", append([]string{"build", "--tag", tag}, args...)...))
	}
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
		defer cancel()
		_ = run(ctx, command(ctx, dir, "docker", "rmi", "--no-prune", tag)) // a tag that stays does no harm
	}()
	return run(ctx, command(ctx, dir, "docker", "save", "--output", archiveFile, tag))
}

// buildByID is for a builder that reports the image's id. save gives the arguments that write that image to archiveFile.
func buildByID(program string, save func(id string) []string) func(context.Context, string, []string) error {
	return func(ctx context.Context, dir string, args []string) error {
		if err := run(ctx, command(ctx, dir, program, append([]string{"build", "--iidfile", idFile}, args...)...)); err != nil {
			return err
		}
		id, err := os.ReadFile(filepath.Join(dir, idFile))
		if err != nil {
			return fmt.Errorf("%s did not say which image it built: %w", program, err)
		}
		return run(ctx, command(ctx, dir, program, save(strings.TrimSpace(string(id)))...))
	}
}

// workingBuilder asks each builder about itself, since a docker program often has no engine behind it.
func workingBuilder(ctx context.Context) (builder, error) {
	var failures []error
	for _, b := range builders {
		err := b.probe(ctx)
		if err == nil || ctx.Err() != nil {
			return b, err
		}
		failures = append(failures, err)
	}
	return builder{}, fmt.Errorf("context needs docker, podman or buildah, and none of them works:\n%w", errors.Join(failures...))
}

func (b builder) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, fmt.Errorf("no answer in %s", probeTimeout))
	defer cancel()
	cmd := command(ctx, "", b.program, "info")
	if errors.Is(cmd.Err, exec.ErrNotFound) {
		return fmt.Errorf("%s is not on PATH", b.program)
	}
	cmd.Stdout = io.Discard
	return run(ctx, cmd)
}

func (b builder) buildArguments(c buildContext) []string {
	args := append([]string{"--platform", c.platform.String(), "--file", c.dockerfile}, b.flags...)
	if b.ignoreFlag != "" && c.ignoreFile != "" {
		args = append(args, b.ignoreFlag, c.ignoreFile)
	}
	for _, argument := range c.arguments {
		args = append(args, "--build-arg="+argument)
	}
	return append(args, c.dir)
}

func (c buildContext) build(ctx context.Context, w buildEnv) (v1.Image, error) {
	b, err := workingBuilder(ctx)
	if err != nil {
		return nil, err
	}
	w.progress("building " + c.written + " with " + b.program)
	if err := b.build(ctx, w.dir, b.buildArguments(c)); err != nil {
		return nil, err
	}
	img, err := tarball.ImageFromPath(filepath.Join(w.dir, archiveFile), nil)
	if err != nil {
		return nil, fmt.Errorf("reading the image that %s built: %w", b.program, err)
	}
	return img, nil
}
