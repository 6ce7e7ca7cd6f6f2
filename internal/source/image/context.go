package image

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/alchemy/alchemy/schema"
)

// buildContext is a folder and a Dockerfile.
type buildContext struct {
	written, dir, dockerfile string
	// ignoreFile is empty if there is none.
	ignoreFile string
	// arguments are NAME=VALUE, sorted.
	arguments []string
	platform  v1.Platform
}

func openContext(dir string, s schema.ImageSource, platform v1.Platform) (source, error) {
	root, info, err := locate(dir, "context", s.Context)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("context %s is not a folder", s.Context)
	}
	c := buildContext{written: s.Context, dir: root, platform: platform}

	dockerfile := s.Dockerfile
	if dockerfile == "" {
		dockerfile = filepath.Join(s.Context, "Dockerfile")
	}
	if c.dockerfile, info, err = locate(dir, "dockerfile", dockerfile); err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("dockerfile %s is a folder", dockerfile)
	}

	// As in Docker, a Dockerfile's own ignore file wins over the context's.
	for _, path := range []string{c.dockerfile + ".dockerignore", filepath.Join(root, ".dockerignore")} {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			c.ignoreFile = path
			break
		}
	}

	for _, name := range slices.Sorted(maps.Keys(s.BuildArgs)) {
		if name == "" || strings.Contains(name, "=") {
			return nil, fmt.Errorf("buildArgs: %q is not a name", name)
		}
		c.arguments = append(c.arguments, name+"="+s.BuildArgs[name])
	}
	return c, nil
}

func (c buildContext) inputs(ctx context.Context, in *inputs) error {
	ignore, err := c.ignorePatterns()
	if err != nil {
		return fmt.Errorf("%s: %w", c.ignoreFile, err)
	}
	in.add("context", c.platform.String())
	in.add(c.arguments...)
	if err := in.addFile("Dockerfile", c.dockerfile); err != nil {
		return err
	}
	return filepath.WalkDir(c.dir, func(path string, entry fs.DirEntry, walkErr error) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if path == c.dir {
			return walkErr
		}
		name, err := filepath.Rel(c.dir, path)
		if err != nil {
			return err
		}
		ignored, err := ignore.MatchesOrParentMatches(name)
		switch isGit := in.skipsGit && entry.Name() == ".git"; {
		case err != nil:
			return fmt.Errorf("%s: %w", c.ignoreFile, err)
		case (isGit || ignored && !ignore.Exclusions()) && entry.IsDir():
			return filepath.SkipDir
		case isGit || ignored:
			return nil // A "!" pattern may bring back something inside it.
		case walkErr != nil:
			return walkErr
		}
		return addEntry(in, filepath.ToSlash(name), path, entry)
	})
}

func (c buildContext) ignorePatterns() (*patternmatcher.PatternMatcher, error) {
	if c.ignoreFile == "" {
		return patternmatcher.New(nil)
	}
	file, err := os.Open(c.ignoreFile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	patterns, err := ignorefile.ReadAll(file)
	if err != nil {
		return nil, err
	}
	return patternmatcher.New(patterns)
}

// addEntry keeps of a file's mode what git does, so that two checkouts agree whatever their umask.
func addEntry(in *inputs, name, path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	switch mode := info.Mode(); {
	case mode.IsRegular():
		in.add((mode & 0o100).String())
		return in.addFile(name, path)
	case mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		in.add(mode.Type().String(), name, filepath.ToSlash(target))
		return err
	case mode.IsDir():
		in.add(mode.Type().String(), name)
	}
	return nil
}
