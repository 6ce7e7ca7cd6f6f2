package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Reader reads manifests from the disk. The zero value reads any file as it is, and builds no kustomization.
type Reader struct {
	// Root bounds the files that are read, and names them.
	Root userfile.Root
	// Skip reports whether an entry of a folder is left out, as the stack's own files are.
	Skip func(path string) bool
	// Listed, unless it is nil, gets the real path of each folder whose entries are all read.
	Listed func(folder string)
	// Edit may replace the values of a file's documents before they become objects, as SOPS files need.
	Edit func(name string, data []byte, documents []Document) (changed bool, err error)
	// Kustomize builds the kustomization in a file.
	Kustomize func(file string) ([]schema.Object, error)
}

// Read is that of the zero Reader.
func Read(path string) ([]schema.Object, error) { return Reader{}.Read(path) }

// Read returns the objects of a file, of a kustomization, or of a folder's manifests and kustomizations at any depth.
func (r Reader) Read(path string) ([]schema.Object, error) {
	if err := r.Root.Check(path); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, userfile.CannotRead(r.Root.Name(path), err)
	}
	files := []string{path}
	if info.IsDir() {
		if files, err = r.list(path, map[string]bool{}); err != nil {
			return nil, err
		}
	}
	var objects []schema.Object
	var errs []error
	for _, file := range files {
		found, err := r.readFile(file)
		objects, errs = append(objects, found...), append(errs, err)
		if err := limitObjects(r.Root.Name(path), objects); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return objects, nil
}

func (r Reader) readFile(path string) ([]schema.Object, error) {
	if IsKustomization(path) && r.Kustomize != nil {
		return r.Kustomize(path)
	}
	data, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	return r.Parse(r.Root.Name(path), data)
}

// list finds a folder's manifests, and follows links. As in Flux, a kustomization stands for its whole folder.
// seen has the real paths of the folders so far: each is listed once, so a cycle of links ends.
func (r Reader) list(folder string, seen map[string]bool) ([]string, error) {
	resolved, err := userfile.RealPath(folder)
	if err != nil {
		return nil, userfile.CannotRead(r.Root.Name(folder), err)
	}
	if seen[resolved] {
		return nil, nil
	}
	seen[resolved] = true
	if file := KustomizationIn(folder); file != "" {
		return []string{file}, r.Root.Check(file)
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, userfile.CannotRead(r.Root.Name(folder), err)
	}
	if r.Listed != nil {
		r.Listed(resolved)
	}
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") || r.Skip != nil && r.Skip(path) {
			continue
		}
		if entry.Type()&fs.ModeSymlink != 0 {
			if err := r.Root.Check(path); err != nil {
				return nil, err
			}
		}
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
			// Whatever its name, it may have led to a folder, whose objects would now be pruned.
			return nil, fmt.Errorf("%s is a link to something that does not exist: repair it or remove it", r.Root.Name(path))
		case err != nil:
			return nil, userfile.CannotRead(r.Root.Name(path), err)
		case info.IsDir():
			inner, err := r.list(path, seen)
			if err != nil {
				return nil, err
			}
			paths = append(paths, inner...)
		case !userfile.IsYAMLOrJSON(path):
		case !info.Mode().IsRegular():
			return nil, fmt.Errorf("%s is not a regular file: move it out of the folder", r.Root.Name(path))
		default:
			paths = append(paths, path)
		}
	}
	return paths, nil
}
