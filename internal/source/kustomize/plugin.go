package kustomize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/manifest"
)

// locationFields are those of a built-in plugin's configuration that name a file to load.
var locationFields = []string{"path", "paths", "files", "env", "envs", "targetfilepath"}

// checkPlugin refuses a built-in plugin's configuration that would make kustomize download a file, which nothing would pin.
func checkPlugin(body map[string]any) error {
	if address := findURL("", body); address != "" {
		return fmt.Errorf("%s is in a plugin's configuration, where it cannot be pinned: name it in the kustomization's own fields", fetch.Redact(address))
	}
	return nil
}

// checkInlinePlugins takes an entry of generators, transformers or validators. Kustomize reports one that is not YAML.
func checkInlinePlugins(entry string) error {
	documents, _ := manifest.Documents("", []byte(entry))
	for _, document := range documents {
		body, _ := document.Value.(map[string]any)
		if err := checkPlugin(body); err != nil {
			return err
		}
	}
	return nil
}

func findURL(field string, value any) string {
	switch v := value.(type) {
	case map[string]any:
		for name, inner := range v {
			if address := findURL(strings.ToLower(name), inner); address != "" {
				return address
			}
		}
	case []any:
		for _, item := range v {
			if address := findURL(field, item); address != "" {
				return address
			}
		}
	case string:
		if _, location := splitFileSource(v); slices.Contains(locationFields, field) && fetch.IsHTTP(location) {
			return location
		}
	}
	return ""
}

// pluginInputs lists the files that a generator's configuration puts in a ConfigMap or a Secret.
func pluginInputs(body map[string]any) (files []string) {
	for _, entry := range slices.Concat([]any{body["env"]}, object.Field[[]any](body, "envs"), object.Field[[]any](body, "files")) {
		if text, isText := entry.(string); isText {
			_, file := splitFileSource(text)
			files = append(files, file)
		}
	}
	return files
}

// splitFileSource reads a generator's KEY=FILE, in which the key is optional.
func splitFileSource(source string) (key, location string) {
	if key, location, found := strings.Cut(source, "="); found && !fetch.IsHTTP(source) {
		return key, location
	}
	return "", source
}
