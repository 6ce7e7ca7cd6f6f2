// Package source finds a stack's files and reads them.
package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

// FileNames are the names that a stack file in a folder may have.
var FileNames = []string{"alchemy.yaml", "alchemy.yml", "alchemy.json"}

// ErrNoStack means that a path names neither a file nor a folder with a stack.
var ErrNoStack = errors.New("there is no stack")

// Source is a stack's files.
type Source struct {
	// Dir is the stack's folder, as the user gave it.
	Dir string
	// Evaluate gives the data of the stack's own file. Only CUE has a use for the stage and the overridden params.
	Evaluate func(ctx context.Context, stage string, params *tree.Node) usercue.Data
	// CUE is nil for YAML and JSON.
	CUE *usercue.Stack
	// Root bounds the files that it includes.
	Root userfile.Root
	// parsed holds the included files that have been read.
	parsed map[string]usercue.Data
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
		stack, err := usercue.OpenStack(dir, path)
		return ofCUE(stack), err
	}
	if strings.EqualFold(filepath.Ext(path), ".cue") {
		return nil, fmt.Errorf("%s: CUE reads only files whose names end in lower-case .cue", path)
	}
	data, err := parse(path)
	return Of(dir, data), err
}

// Of is a stack whose data is the same in every stage.
func Of(dir string, data usercue.Data) *Source {
	evaluate := func(context.Context, string, *tree.Node) usercue.Data { return data }
	return &Source{Dir: dir, Evaluate: evaluate, parsed: map[string]usercue.Data{}}
}

func ofCUE(stack usercue.Stack) *Source {
	return &Source{Dir: stack.Dir, Evaluate: stack.Evaluate, CUE: &stack, parsed: map[string]usercue.Data{}}
}

// parse reads a YAML or JSON file.
func parse(path string) (usercue.Data, error) {
	text, err := userfile.AwaitText(path)
	if err != nil {
		return usercue.Data{}, err
	}
	read := tree.ParseYAML
	if strings.EqualFold(filepath.Ext(path), ".json") {
		read = tree.ParseJSON
	}
	root, diags := read(path, text)
	return usercue.Data{Root: root, Diagnostics: slices.Clip(diags), Files: []string{path}}, nil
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

// ForSettings is the stack with an empty map for its resources, if they cannot be read.
func (src *Source) ForSettings() *Source {
	bare, evaluate := *src, src.Evaluate
	if src.CUE != nil {
		stack := *src.CUE
		stack.SettingsOnly = true
		evaluate = stack.Evaluate
	}
	bare.Evaluate = func(ctx context.Context, stage string, params *tree.Node) usercue.Data {
		data := evaluate(ctx, stage, params)
		if data.Root.Is(tree.Map) && !data.Root.Get("resources").Is(tree.Map) {
			data.Root = data.Root.With("resources", tree.NewMap(data.Root.At, nil))
		}
		return data
	}
	return &bare
}
