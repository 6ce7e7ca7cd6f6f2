package secrets

import (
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
}

// Open reads a file from its ciphertext, if it has that, and else from its path, which starts at dir.
func Open(dir string, planned schema.SecretFile) (*File, error) {
	data := []byte(planned.Ciphertext)
	if planned.Ciphertext == "" {
		saved, err := userfile.Read(userfile.Path(dir, planned.Path))
		if err != nil {
			return nil, err
		}
		if data, err = sops.Text(saved); err != nil {
			return nil, fmt.Errorf("%s: %w", planned.Path, err)
		}
	}
	entries, encrypted, err := readEntries(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", planned.Path, err)
	}
	if encrypted {
		planned.Ciphertext = string(data)
		err = sops.RefuseBlob(planned.Path, data, slices.Collect(maps.Keys(entries)))
	}
	return &File{planned, entries}, err
}

// Has reports whether the file has a key of that name.
func (f *File) Has(name string) bool {
	_, found := f.entries[name]
	return found
}

// Check says what is wrong with the form of a value: a warning if it can still be used.
func (f *File) Check(name string) (warning string, err error) {
	return f.entries[name].check(f.Planned.Path, name)
}

func (e entry) check(path, name string) (warning string, err error) {
	switch sopsType := sops.TypeOf(e.text); {
	case e.form == collection:
		return "", fmt.Errorf("%s: %s is a map or a list, and a secret is text", path, name)
	case e.form == unquoted, sopsType != "" && sopsType != "str":
		return fmt.Sprintf("%s: %s is not a string: put it in quotes, since SOPS turns 012345 into 5349 and 1.10 into 1.1", path, name), nil
	case e.form == quotedInDotenv:
		return fmt.Sprintf("%s: the quotes around %s are a part of its value, as SOPS reads dotenv files", path, name), nil
	}
	return "", nil
}
