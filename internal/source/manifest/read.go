package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Read returns the objects of a file, of a kustomization, or of a folder's YAML and JSON files at any depth.
func (r Reader) Read(path string) ([]schema.Object, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, userfile.CannotRead(path, err)
	case !info.IsDir() && isKustomization(path):
		return r.kustomize(path)
	case !info.IsDir():
		return r.readObjects(path)
	}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file := filepath.Join(path, name)
		if info, err := os.Stat(file); err == nil && !info.IsDir() {
			return r.kustomize(file)
		}
	}
	return r.readFolder(path)
}

func (r Reader) readObjects(path string) ([]schema.Object, error) {
	data, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	return r.parse(path, data)
}

func (r Reader) readFolder(root string) ([]schema.Object, error) {
	paths, err := manifestsUnder(root, map[string]bool{})
	if err != nil {
		return nil, err
	}
	var objects []schema.Object
	var diags []error
	for _, path := range paths {
		found, err := r.readObjects(path)
		objects, diags = append(objects, found...), append(diags, err)
		if err := limitObjects(root, objects); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(diags...); err != nil {
		return nil, err
	}
	return objects, nil
}

// manifestsUnder lists a folder's manifests, and follows links. seen has the real paths of the
// folders so far: each is listed once, so a cycle of links ends.
func manifestsUnder(folder string, seen map[string]bool) ([]string, error) {
	resolved, err := userfile.RealPath(folder)
	if err != nil {
		return nil, userfile.CannotRead(folder, err)
	}
	if seen[resolved] {
		return nil, nil
	}
	seen[resolved] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, userfile.CannotRead(folder, err)
	}
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		info, err := os.Stat(path)
		switch {
		case err != nil && isEditorOrOSFile(path):
			// Emacs's lock file is a link that leads nowhere.
		case errors.Is(err, fs.ErrNotExist):
			// Whatever its name, it may have led to a folder, whose objects would now be pruned.
			return nil, fmt.Errorf("%s is a link to something that does not exist: mend it or remove it", path)
		case err != nil:
			return nil, userfile.CannotRead(path, err)
		case info.IsDir():
			inner, err := manifestsUnder(path, seen)
			if err != nil {
				return nil, err
			}
			paths = append(paths, inner...)
		case isKustomization(path):
			return nil, errorAt(schema.Position{File: path}, "a kustomization is built only at the top of the path: give the path of its folder")
		case isManifest(path) && !info.Mode().IsRegular():
			return nil, fmt.Errorf("%s is not a regular file: move it out of the folder", path)
		case isManifest(path):
			paths = append(paths, path)
		}
	}
	return paths, nil
}

func isManifest(path string) bool {
	return userfile.IsYAMLOrJSON(path) && !isEditorOrOSFile(path)
}

// isEditorOrOSFile recognises the files that macOS and Emacs leave beside the real ones.
func isEditorOrOSFile(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".#")
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}
