package owners

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// inputsOf lists the files and folders that a stack reads in any stage. For
// one that is too broken to tell, that is its whole folder.
func inputsOf(stack string) []string {
	whole := []string{stack}
	if info, err := os.Stat(stack); err != nil || !info.IsDir() {
		whole = []string{filepath.Dir(stack)}
	}
	src, err := source.Open(stack)
	if err != nil {
		return whole
	}
	inputs := []string{stack}
	if src.CUE != nil {
		inputs = src.CUE.Files()
	}
	root, _ := src.Evaluate(settings.DefaultStage, nil)
	for _, st := range settings.EveryStage(root) {
		s, err := settings.Read(src, st, nil)
		if err != nil {
			return append(inputs, whole...)
		}
		for _, name := range s.Paths() {
			inputs = withLinked(inputs, source.LocalPath(src.Dir, name))
		}
	}
	return inputs
}

// withLinked adds a path, and whatever local paths its kustomization or its Chart.yaml names.
func withLinked(inputs []string, path string) []string {
	if slices.Contains(inputs, path) {
		return inputs
	}
	inputs = append(inputs, path)
	dir := path
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) {
		dir = filepath.Dir(path)
	}
	for _, name := range append(konfig.RecognizedKustomizationFileNames(), "Chart.yaml") {
		data, _ := tree.ReadText(filepath.Join(dir, name))
		index, _ := tree.ParseYAML(name, data)
		index.Each(func(n *tree.Node) {
			// A generator's file may be written key=path.
			written := strings.TrimPrefix(n.Text[strings.IndexByte(n.Text, '=')+1:], "file://")
			linked := filepath.Join(dir, written)
			if _, err := os.Stat(linked); err == nil && written != "" {
				inputs = withLinked(inputs, linked)
			}
		})
	}
	return inputs
}
