package userfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Root is a folder that reads may not leave. The zero Root allows every path.
type Root struct {
	// Dir is a real path: absolute, and with no symbolic links.
	Dir string
	// Remote is the address of the git repository that Dir is a checkout of, or "" for the user's own files.
	Remote string
}

// RepositoryOf is the git repository that holds dir, or dir itself if there is none.
func RepositoryOf(dir string) Root {
	start := Resolve(dir)
	for dir = start; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return Root{Dir: dir}
		}
		if dir == filepath.Dir(dir) {
			return Root{Dir: start}
		}
	}
}

// Check fails if path, with its links followed, is outside the root or under .git. The file need not exist.
func (r Root) Check(path string) error {
	if r.Dir == "" {
		return nil
	}
	inside, err := filepath.Rel(r.Dir, Resolve(path))
	switch {
	case (err != nil || !filepath.IsLocal(inside)) && r.Remote != "":
		return fmt.Errorf("%s is outside the checkout, and a remote source may read only its own files", r.Name(path))
	case err != nil || !filepath.IsLocal(inside):
		return fmt.Errorf("%s is outside %s, so it is not read", path, r.Dir)
	case slices.ContainsFunc(strings.Split(inside, string(filepath.Separator)), func(name string) bool { return strings.EqualFold(name, ".git") }):
		return fmt.Errorf("%s is under .git, so it is not read", r.Name(path))
	}
	return nil
}

// Contains reports whether path, with its links followed, is in the root. The zero Root contains nothing.
func (r Root) Contains(path string) bool {
	inside, err := filepath.Rel(r.Dir, Resolve(path))
	return err == nil && filepath.IsLocal(inside)
}

// Name is the path for messages and plans. A checkout's file is ADDRESS//PATH, which is the same on every machine.
func (r Root) Name(path string) string {
	if inside, err := filepath.Rel(r.Dir, path); r.Remote != "" && err == nil {
		return r.Remote + "//" + filepath.ToSlash(inside)
	}
	return path
}

// Resolve makes a path absolute, and follows the links in as much of it as exists.
func Resolve(path string) string {
	if resolved, err := RealPath(path); err == nil {
		return resolved
	}
	path, _ = filepath.Abs(path) // "" is inside no root
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Resolve(parent), filepath.Base(path))
	}
	return path
}
