package compiler

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// inputsOf lists the files and folders that a stack reads in any stage. For
// one that is too broken to tell, that is its whole folder.
func inputsOf(stack string) []string {
	whole := []string{stack}
	if info, err := os.Stat(stack); err != nil || !info.IsDir() {
		whole = []string{filepath.Dir(stack)}
	}
	src, err := open(stack)
	if err != nil {
		return whole
	}
	inputs := []string{stack}
	if src.cue != nil {
		inputs = src.cue.Files()
	}
	root, _ := src.evaluate(defaultStage, nil)
	for _, st := range everyStage(root) {
		s, err := src.settle(st, nil)
		if err != nil {
			return append(inputs, whole...)
		}
		for _, name := range s.paths() {
			inputs = withLinked(inputs, localPath(src.dir, name))
		}
	}
	return inputs
}

// paths lists what the fields marked @input hold.
func (s *settings) paths() []string {
	var names []string
	for _, r := range s.root.Get("resources").Entries() {
		definition := shape.Load().Kinds[r.Value.Get("kind").String()]
		for _, f := range r.Value.Entries() {
			if definition != nil && definition.Map().ByName[f.Key.Text] != nil && definition.Map().ByName[f.Key.Text].Input {
				s.values.resolve(f.Value, new(tree.Report)).Each(func(n *tree.Node) { names = append(names, n.String()) })
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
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
