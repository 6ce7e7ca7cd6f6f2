// Package source finds a stack's files and reads them.
package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/cuestack"
	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// FileNames are the names that a stack file in a folder may have.
var FileNames = []string{"alchemy.yaml", "alchemy.yml", "alchemy.json"}

// ErrNoStack means that a path names neither a file nor a folder with a stack.
var ErrNoStack = errors.New("there is no stack")

// Source is a stack's files, read and parsed.
type Source struct {
	// Dir is the stack's folder, as the user gave it.
	Dir string
	// Evaluate gives the stack's data, or nil. Only CUE has a use for the stage and the overridden params.
	Evaluate func(stage string, params *tree.Node) (*tree.Node, []tree.Fault)
	// CUE is nil for YAML and JSON.
	CUE *cuestack.Stack
}

// Open reads the stack at path, a file or a folder.
func Open(path string) (*Source, error) {
	path, isFolder, err := find(path)
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(path)
	if isFolder {
		dir = path
	}
	if isFolder || filepath.Ext(path) == ".cue" {
		stack, faults := cuestack.Load(dir, path)
		if len(faults) > 0 {
			return nil, tree.Faults(faults)
		}
		return &Source{Dir: dir, Evaluate: stack.Evaluate, CUE: stack}, nil
	}
	if strings.EqualFold(filepath.Ext(path), ".cue") {
		return nil, fmt.Errorf("%s: CUE reads only files whose names end in lower-case .cue", path)
	}
	data, err := tree.ReadText(path)
	if err != nil {
		return nil, err
	}
	parse := tree.ParseYAML
	if strings.EqualFold(filepath.Ext(path), ".json") {
		parse = tree.ParseJSON
	}
	root, faults := parse(path, data)
	return &Source{Dir: dir, Evaluate: func(string, *tree.Node) (*tree.Node, []tree.Fault) { return root, slices.Clone(faults) }}, nil
}

// find gives the stack file that path means, or the folder of a CUE package.
func find(path string) (found string, isFolder bool, err error) {
	path = filepath.Clean(path)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, fmt.Errorf("%w at %s: no such file or folder", ErrNoStack, path)
	} else if err != nil || !info.IsDir() {
		return path, false, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return "", false, err
	}
	var names []string
	for _, entry := range entries {
		if slices.Contains(FileNames, entry.Name()) {
			names = append(names, entry.Name())
		}
		isFolder = isFolder || filepath.Ext(entry.Name()) == ".cue" && !entry.IsDir()
	}
	switch {
	case len(names) > 1:
		return "", false, fmt.Errorf("%s has both %s: pick one with -f", path, strings.Join(names, " and "))
	case len(names) == 1:
		return filepath.Join(path, names[0]), false, nil
	case !isFolder:
		return "", false, fmt.Errorf("%w in %s: it has no %s or .cue file. Name one with -f, or run `alchemy init`", ErrNoStack, path, strings.Join(FileNames, ", "))
	}
	return path, true, nil
}

// WithoutResources is the stack with an empty map for its resources.
func (src *Source) WithoutResources() *Source {
	bare, evaluate := *src, src.Evaluate
	if src.CUE != nil {
		evaluate = src.CUE.EvaluateSettings
	}
	bare.Evaluate = func(stage string, params *tree.Node) (*tree.Node, []tree.Fault) {
		root, faults := evaluate(stage, params)
		if root.Is(tree.Map) {
			root = root.With("resources", tree.NewMap(root.At, nil))
		}
		return root, faults
	}
	return &bare
}

// LocalPath is where a path in the stack leads.
func LocalPath(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, filepath.FromSlash(name))
}
