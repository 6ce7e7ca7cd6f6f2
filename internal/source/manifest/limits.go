package manifest

import (
	"bytes"
	"fmt"

	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// A value takes a hundred times the memory of its shortest text, so size alone bounds too little.
const maxFileValues, maxDocumentValues = 8_000_000, 2_000_000

var (
	errAliases = fmt.Errorf("its aliases expand the file %w", userfile.ErrLimit)
	errTooMany = fmt.Errorf("the number of objects is %w of %d", userfile.ErrLimit, userfile.MaxObjects)

	errFileValues     = fmt.Errorf("the number of values is %w of %d million for a file", userfile.ErrLimit, maxFileValues/1_000_000)
	errDocumentValues = fmt.Errorf("the number of values is %w of %d million for a document", userfile.ErrLimit, maxDocumentValues/1_000_000)
)

// Extent adds up texts that must fit the limits of one file.
type Extent struct{ size, values int }

// Add fails once the texts are past a limit. It parses nothing.
func (e *Extent) Add(text []byte) error {
	if e.size += len(text); e.size > userfile.MaxSize {
		return userfile.ErrTooLarge
	}
	if e.values += countValues(text); e.values > maxFileValues {
		return errFileValues
	}
	return nil
}

// countValues counts the marks that can start a value or a field, also where they are only text.
func countValues(text []byte) (count int) {
	for _, mark := range []string{"\n", ",", "[", "{", "- -", "? ", "\u0085", "\u2028", "\u2029"} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

func limitObjects(name string, objects []schema.Object) error {
	if len(objects) > userfile.MaxObjects {
		return &Error{schema.Position{File: name}, errTooMany}
	}
	return nil
}
