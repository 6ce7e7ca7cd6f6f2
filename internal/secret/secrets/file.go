package secrets

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// File is one of a stack's `secrets` files, as far as it can be read with no key.
type File struct {
	// Planned is what a plan keeps of it.
	Planned schema.SecretFile
	entries map[string]entry
	// literal is an unencrypted dotenv file as releases up to 0f04c5e read it.
	literal map[string]entry
}

// Open reads a file from its ciphertext, if it has that, and else from its path, which starts at dir.
func Open(dir string, planned schema.SecretFile) (*File, error) {
	data := []byte(planned.Ciphertext)
	format := sops.FormatOf(data)
	if planned.Ciphertext == "" {
		saved, err := userfile.Read(userfile.Path(dir, planned.Path))
		if err != nil {
			return nil, err
		}
		if data, err = sops.Text(saved); err != nil {
			return nil, fmt.Errorf("%s: %w", planned.Path, err)
		}
		format = formatByName(planned.Path, data)
	}
	entries, encrypted, err := readEntries(format, data)
	file := &File{Planned: planned, entries: entries}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", planned.Path, err)
	case encrypted:
		file.Planned.Ciphertext = string(data)
		return file, sops.RefuseBlob(planned.Path, data, slices.Collect(maps.Keys(entries)))
	case format == sops.Dotenv:
		file.literal = entries
		if file.entries, err = shellDotenv(data); err != nil {
			return nil, fmt.Errorf("%s: %w: %s", planned.Path, err, dotenvHint(data))
		}
	}
	return file, nil
}

func formatByName(path string, data []byte) sops.Format {
	switch {
	case !userfile.IsYAMLOrJSON(path):
		return sops.Dotenv
	case json.Valid(data):
		// JSON is YAML, but the YAML parser refuses some of its escapes.
		return sops.JSON
	}
	return sops.YAML
}

func dotenvHint(data []byte) string {
	hint := "a file is dotenv unless its name ends in .yaml, .yml or .json"
	if sops.HasCiphertext(data) {
		hint += "; encrypt a dotenv file with --input-type dotenv --output-type dotenv"
	}
	return hint
}

// Has reports whether the file has a key of that name.
func (f *File) Has(name string) bool {
	_, found := f.entries[name]
	return found
}

// Check says what is wrong with the form of a value, as far as that shows with no key.
func (f *File) Check(name string) error {
	return cmp.Or(f.invalid(name, f.entries[name]), f.ambiguous(name, f.entries[name]))
}

func (f *File) invalid(name string, e entry) error {
	if e.invalid == "" {
		return nil
	}
	return fmt.Errorf("%s: %s %s", f.Planned.Path, name, e.invalid)
}

// ambiguous refuses a value of an encrypted file that may not be what its author meant.
func (f *File) ambiguous(name string, e entry) error {
	switch sopsType := sops.TypeOf(e.text); {
	case f.Planned.Ciphertext == "":
	case e.form == unquoted, sopsType != "" && sopsType != "str":
		return fmt.Errorf("%s: %s is not a string, and SOPS has lost its spelling (012345 becomes 5349, and 1.10 becomes 1.1): "+
			"type it again in quotes, with `sops edit`", f.Planned.Path, name)
	case e.form == quotedInDotenv:
		return fmt.Errorf("%s: %s is in quotes, which SOPS keeps as part of the value and a shell does not: "+
			"remove them with `sops edit`, or use a YAML file if they belong to the value", f.Planned.Path, name)
	}
	return nil
}

// Stored is a key's text as the file has it: its ciphertext, if the file is encrypted.
func (f *File) Stored(name string) string { return f.entries[name].text }
