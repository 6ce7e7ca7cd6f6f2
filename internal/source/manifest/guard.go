package manifest

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

// guardedDisk shows kustomize only files that are within the limits and that
// send it to no other host. Kustomize itself has no switch for either.
type guardedDisk struct {
	filesys.FileSystem
	reader Reader
	// generatorInputs has the real paths of the files that are a generator's data.
	generatorInputs []string
	// refusal is kept because kustomize drops or rewords the errors of a read.
	refusal error
	// lastDiagnostic is the syntax error of the file read last. It counts only if the
	// build then fails, since the file may be a generator's data.
	lastDiagnostic error
	changesSchema  bool
}

func (d *guardedDisk) ReadFile(path string) ([]byte, error) {
	if d.refusal != nil {
		return nil, d.refusal
	}
	data, err := userfile.Read(path)
	if err == nil {
		d.refusal = d.inspect(path, data)
	} else if errors.Is(err, userfile.ErrLimit) {
		d.refusal = err
	}
	if err := errors.Join(err, d.refusal); err != nil {
		return nil, err
	}
	var edited []byte
	if edited, d.refusal = d.showToReader(path, data); edited != nil || d.refusal != nil {
		return edited, d.refusal
	}
	if isManifest(path) || isKustomization(path) {
		return userfile.Decode(data)
	}
	return data, nil
}

func (d *guardedDisk) showToReader(path string, data []byte) (edited []byte, err error) {
	if resolved, _ := userfile.RealPath(path); !slices.Contains(d.generatorInputs, resolved) {
		return d.reader.editForKustomize(path, data)
	}
	if d.reader.CheckGeneratorInput != nil {
		err = d.reader.CheckGeneratorInput(path, data)
	}
	return nil, err
}

func (d *guardedDisk) inspect(path string, data []byte) error {
	documents, err := Documents(path, data)
	d.lastDiagnostic = nil
	if isManifest(path) {
		d.lastDiagnostic = err
	}
	if errors.Is(err, userfile.ErrLimit) || err != nil && isKustomization(path) {
		return err
	}
	for _, document := range documents {
		body, _ := document.Value.(map[string]any)
		if !isKustomization(path) && object.Field[string](body, "apiVersion") != "builtin" {
			continue
		}
		d.generatorInputs = append(d.generatorInputs, generatorInputs(filepath.Dir(path), body)...)
		d.changesSchema = d.changesSchema || body["openapi"] != nil
		if address := findRemote("", body); address != "" {
			return errorAt(document.Source, "%s is remote, and a kustomization is built with no network: download it, and name the copy", address)
		}
		for _, entry := range object.Field[[]any](body, "resources") {
			if name, ok := entry.(string); ok && !filepath.IsAbs(name) && !d.Exists(filepath.Join(filepath.Dir(path), name)) {
				return errorAt(document.Source, "resources names %s, which does not exist", name)
			}
		}
	}
	return nil
}

var (
	// locationFields are those of a kustomization, or of a built-in plugin's configuration, that name something to load.
	locationFields = []string{
		"resources", "bases", "components", "crds", "configurations", "generators", "transformers", "validators",
		"patchesstrategicmerge", "path", "paths", "files", "env", "envs", "targetfilepath",
	}
	remoteLocation = regexp.MustCompile(`(?i)^([\w.-]+=)?(git::|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@[^/:]+[/:]|github\.com[/:])`)
)

func findRemote(field string, value any) string {
	switch v := value.(type) {
	case map[string]any:
		for name, inner := range v {
			if address := findRemote(strings.ToLower(name), inner); address != "" {
				return address
			}
		}
	case []any:
		for _, item := range v {
			if address := findRemote(field, item); address != "" {
				return address
			}
		}
	case string:
		if slices.Contains(locationFields, field) && remoteLocation.MatchString(v) {
			return v
		}
		if field == "generators" || field == "transformers" || field == "validators" {
			// These may hold a plugin's configuration inline. Kustomize reports one that is not YAML.
			inline, _ := Documents("", []byte(v))
			for _, document := range inline {
				if address := findRemote("", document.Value); address != "" {
					return address
				}
			}
		}
	}
	return ""
}
