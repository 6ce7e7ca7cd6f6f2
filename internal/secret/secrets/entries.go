package secrets

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alchemy/alchemy/internal/secret/sops"
)

// entry is the value of one top-level key of a `secrets` file.
type entry struct {
	// text is a scalar as it was typed, or its ciphertext.
	text string
	form form
}

// form is zero for a string.
type form int

const (
	// unquoted is a number, a boolean or a date.
	unquoted form = iota + 1
	// quotedInDotenv has quotes that SOPS takes for a part of the value.
	quotedInDotenv
	collection
)

// readEntries reads a file, encrypted or not. Its errors never quote the file.
func readEntries(data []byte) (entries map[string]entry, encrypted bool, err error) {
	switch sops.FormatOf(data) {
	case sops.Dotenv:
		return dotenvEntries(data)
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

var errNotMap = errors.New("it must be a map of names to values, in YAML, JSON or dotenv")

// dotenvEntries reads as SOPS does, so that encrypting a file changes no value.
func dotenvEntries(data []byte) (entries map[string]entry, encrypted bool, err error) {
	entries = map[string]entry{}
	for n, line := range strings.Split(string(data), "\n") {
		if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
			continue
		}
		name, value, found := strings.Cut(strings.TrimSuffix(line, "\r"), "=")
		if !found {
			return nil, false, fmt.Errorf(`line %d is not NAME=value; write a line break in a value as \n`, n+1)
		}
		e := entry{text: strings.ReplaceAll(value, `\n`, "\n")}
		if len(value) > 1 && value[0] == value[len(value)-1] && strings.ContainsAny(value[:1], `"'`) {
			e.form = quotedInDotenv
		}
		// An editor's byte-order mark becomes a part of the first name when the file is encrypted.
		name = strings.TrimSpace(strings.TrimPrefix(name, "\uFEFF"))
		entries[strings.TrimSpace(strings.TrimPrefix(name, "export "))] = e
	}
	_, encrypted = entries["sops_mac"]
	for name := range entries {
		if encrypted && strings.HasPrefix(name, "sops_") {
			delete(entries, name)
		}
	}
	return entries, encrypted, nil
}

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
			entries[name] = entry{fmt.Sprint(v), unquoted}
		default:
			entries[name] = entry{form: collection}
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
			return nil, false, fmt.Errorf("%s: %w, with each name once", errorLine.FindString(err.Error()), errNotMap)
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
		return entry{form: collection}
	case tag == "!!null":
		return entry{}
	case (tag == "!!str" || tag == "!!binary") && node.Decode(&decoded) == nil:
		return entry{text: decoded}
	}
	return entry{node.Value, unquoted}
}
