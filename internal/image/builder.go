package image

import (
	"context"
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
	// These are in the workshop's folder, where the builder runs.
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
	// save gives the arguments that write an image to archiveFile.
	save func(id string) []string
}

// builders are in the order in which they are tried.
var builders = []builder{
	{program: "docker", save: saveArguments},
	{program: "podman", ignoreFlag: "--ignorefile", save: saveArguments},
	{program: "buildah", flags: []string{"--layers"}, ignoreFlag: "--ignorefile", save: func(id string) []string {
		return []string{"push", id, "docker-archive:" + archiveFile}
	}},
}

func saveArguments(id string) []string { return []string{"save", "--output", archiveFile, id} }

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
	args := append([]string{"build", "--platform", c.platform.String(), "--file", c.dockerfile, "--iidfile", idFile}, b.flags...)
	if b.ignoreFlag != "" && c.ignoreFile != "" {
		args = append(args, b.ignoreFlag, c.ignoreFile)
	}
	for _, argument := range c.arguments {
		args = append(args, "--build-arg="+argument)
	}
	return append(args, c.dir)
}

func (c buildContext) build(ctx context.Context, w workshop) (v1.Image, error) {
	b, err := workingBuilder(ctx)
	if err != nil {
		return nil, err
	}
	w.progress("building " + c.written + " with " + b.program)
	if err := run(ctx, command(ctx, w.dir, b.program, b.buildArguments(c)...)); err != nil {
		return nil, err
	}
	id, err := os.ReadFile(filepath.Join(w.dir, idFile))
	if err != nil {
		return nil, fmt.Errorf("%s did not say which image it built: %w", b.program, err)
	}
	if err := run(ctx, command(ctx, w.dir, b.program, b.save(strings.TrimSpace(string(id)))...)); err != nil {
		return nil, err
	}
	img, err := tarball.ImageFromPath(filepath.Join(w.dir, archiveFile), nil)
	if err != nil {
		return nil, fmt.Errorf("reading the image that %s built: %w", b.program, err)
	}
	return img, nil
}
