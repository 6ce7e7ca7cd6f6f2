// Package sops reads the files that SOPS encrypts: their keys by itself, and their values through the sops binary.
package sops

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/alchemy/alchemy/internal/source/userfile"
)

// Format is a file's type, as sops names it.
type Format string

// The formats.
const (
	YAML   Format = "yaml"
	JSON   Format = "json"
	Dotenv Format = "dotenv"
)

var dotenvMAC = regexp.MustCompile(`(?m)^sops_mac=`)

// FormatOf is the format that SOPS wrote an encrypted file in.
func FormatOf(ciphertext []byte) Format {
	switch {
	case json.Valid(ciphertext):
		return JSON
	case dotenvMAC.Match(ciphertext):
		return Dotenv
	}
	return YAML
}

// Text undoes what an editor or git on Windows does to a whole file, and sops cannot read: a
// byte-order mark, UTF-16 and CRLF. No value changes, so the file's MAC still holds.
func Text(data []byte) ([]byte, error) {
	text, err := userfile.Decode(data)
	if bytes.HasSuffix(text, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return text, err
}

// metadataKey is the field in which SOPS keeps a document's keys and MAC.
const metadataKey = "sops"

// IsEncrypted reports whether a YAML or JSON document has the block that SOPS adds.
func IsEncrypted(document any) bool {
	fields, _ := document.(map[string]any)
	metadata, _ := fields[metadataKey].(map[string]any)
	return metadata["mac"] != nil || metadata["lastmodified"] != nil && metadata["version"] != nil
}

// RefuseBlob fails for a file that sops took for binary, as it does any name that it does not know.
// keys are the file's, less the sops block.
func RefuseBlob(path string, text []byte, keys []string) error {
	if len(keys) != 1 || keys[0] != "data" || FormatOf(text) != JSON || strings.EqualFold(filepath.Ext(path), ".json") {
		return nil
	}
	return fmt.Errorf("sops encrypted %s as one binary value, so its keys cannot be read: encrypt it with --input-type and --output-type, both yaml, json or dotenv", path)
}
