package manifest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/alchemy/alchemy/schema"
)

// Read returns the objects of a file, of a kustomization, or of a folder's YAML and JSON files at any depth.
func Read(path string) ([]schema.Object, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fileError(path, err)
	case !info.IsDir() && isKustomization(path):
		return kustomize(path)
	case !info.IsDir():
		return readObjects(path)
	}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file := filepath.Join(path, name)
		if info, err := os.Stat(file); err == nil && !info.IsDir() {
			return kustomize(file)
		}
	}
	return readFolder(path)
}

func readObjects(path string) ([]schema.Object, error) {
	data, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

func readFolder(root string) ([]schema.Object, error) {
	var objects []schema.Object
	var faults []error
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, filepath.FromSlash(name))
		switch {
		case err != nil:
			return fileError(path, err)
		case entry.IsDir():
			return nil
		case isKustomization(path):
			return errorAt(schema.Position{File: path}, "a kustomization is built only at the top of the path: give the path of its folder")
		case isManifest(path):
			found, err := readObjects(path)
			objects, faults = append(objects, found...), append(faults, err)
		}
		return limitObjects(root, objects)
	})
	if err == nil {
		err = errors.Join(faults...)
	}
	if err != nil {
		return nil, err
	}
	return objects, nil
}

// isManifest passes over the files that macOS and Emacs leave beside the real ones.
func isManifest(path string) bool {
	name := filepath.Base(path)
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) &&
		!strings.HasPrefix(name, "._") && !strings.HasPrefix(name, ".#")
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}
