package manifest

import (
	"bytes"
	"path/filepath"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Reader lets its user see each file first, as SOPS files need. The zero value reads files as they are.
type Reader struct {
	// Edit may replace the values of a file's documents, before they are objects and before kustomize has them.
	Edit func(path string, data []byte, documents []Document) (changed bool, err error)
	// CheckGeneratorInput may refuse a file that a kustomize generator reads. Such a file is not edited.
	CheckGeneratorInput func(path string, data []byte) error
}

// Read is that of the zero Reader.
func Read(path string) ([]schema.Object, error) { return Reader{}.Read(path) }

// editForKustomize returns the file with its edits, or nil if it has none.
func (r Reader) editForKustomize(path string, data []byte) ([]byte, error) {
	if r.Edit == nil {
		return nil, nil
	}
	documents, unreadable := ObjectDocuments(path, data)
	if unreadable != nil {
		documents = nil // kustomize judges that
	}
	if changed, err := r.Edit(path, data, documents); !changed || err != nil {
		return nil, err
	}
	var edited bytes.Buffer
	for _, document := range documents {
		text, err := object.Marshal(document.Value)
		if err != nil {
			return nil, err
		}
		edited.WriteString("---\n")
		edited.Write(append(text, '\n'))
	}
	return edited.Bytes(), nil
}

// generatorInputs lists the files that a kustomization, or a generator's own configuration, puts in ConfigMaps and Secrets.
func generatorInputs(dir string, body map[string]any) (paths []string) {
	generators := append(object.Items(body, "configMapGenerator"), object.Items(body, "secretGenerator")...)
	for _, generator := range append(generators, body) {
		for _, entry := range append(append([]any{generator["env"]}, object.Field[[]any](generator, "envs")...), object.Field[[]any](generator, "files")...) {
			// A file may be written key=path.
			name, _ := entry.(string)
			if path, err := userfile.RealPath(filepath.Join(dir, name[strings.IndexByte(name, '=')+1:])); name != "" && err == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
