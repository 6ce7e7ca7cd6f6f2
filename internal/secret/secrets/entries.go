package secrets

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/alchemy/alchemy/internal/secret/sops"
)

// entry is the value of one top-level key of a `secrets` file.
type entry struct {
	// text is a scalar as it was typed, or its ciphertext.
	text string
	form form
	// invalid, if not empty, says why the value cannot be used. It never quotes the value.
	invalid string
}

// form is zero for a string.
type form int

const (
	// unquoted is a number, a boolean or a date.
	unquoted form = iota + 1
	// quotedInDotenv has quotes that SOPS takes as part of the value.
	quotedInDotenv
)

var collection = entry{invalid: "is a map or a list, and a secret is text"}

// readEntries reads a file as SOPS does, encrypted or not. Its errors never quote the file.
func readEntries(format sops.Format, data []byte) (entries map[string]entry, encrypted bool, err error) {
	switch format {
	case sops.Dotenv:
		entries, encrypted = literalDotenv(data)
		return entries, encrypted, nil
	case sops.JSON:
		entries, encrypted, err = jsonEntries(data)
	default:
		entries, encrypted, err = yamlEntries(data)
	}
	if encrypted {
		delete(entries, "sops")
	}
	return entries, encrypted, err
}

var errNotMap = errors.New("it must be a map of names to values, since its name says that it is YAML or JSON")

func jsonEntries(data []byte) (entries map[string]entry, encrypted bool, err error) {
	var document map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&document) != nil {
		return nil, false, errNotMap
	}
	entries = map[string]entry{}
	for name, value := range document {
		switch v := value.(type) {
		case nil:
			entries[name] = entry{}
		case string:
			entries[name] = entry{text: v}
		case json.Number, bool:
			entries[name] = entry{text: fmt.Sprint(v), form: unquoted}
		default:
			entries[name] = collection
		}
	}
	return entries, sops.IsEncrypted(document), nil
}

var errorLine = regexp.MustCompile(`line \d+`)

func yamlEntries(data []byte) (entries map[string]entry, encrypted bool, err error) {
	entries = map[string]entry{}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document map[string]yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return entries, encrypted, nil
		case err != nil && errorLine.MatchString(err.Error()):
			return nil, false, fmt.Errorf("%s: %w; give each name once", errorLine.FindString(err.Error()), errNotMap)
		case err != nil:
			return nil, false, fmt.Errorf("%w: put a value that starts with a symbol in quotes", errNotMap)
		}
		for name, node := range document {
			entries[name] = yamlEntry(&node)
		}
		var metadata map[string]any
		if node := document["sops"]; node.Decode(&metadata) == nil && sops.IsEncrypted(map[string]any{"sops": metadata}) {
			encrypted = true
		}
	}
}

func yamlEntry(node *yaml.Node) entry {
	var decoded string
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.AliasNode:
		return yamlEntry(node.Alias)
	case node.Kind != yaml.ScalarNode:
		return collection
	case tag == "!!null":
		return entry{}
	case (tag == "!!str" || tag == "!!binary") && node.Decode(&decoded) == nil:
		return entry{text: decoded}
	}
	return entry{text: node.Value, form: unquoted}
}
