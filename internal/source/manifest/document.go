package manifest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync/atomic"

	"go.yaml.in/yaml/v2"
	"golang.org/x/sync/errgroup"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Document is one YAML or JSON document. Its numbers are int64 or float64.
type Document struct {
	Value  any
	Source schema.Position
}

// Documents decodes a file by kubectl's and Helm's rules, and leaves out the empty documents.
func Documents(name string, data []byte) ([]Document, error) {
	text, err := fileText(name, data)
	if err != nil {
		return nil, err
	}
	return decodeAll(name, text)
}

// ObjectDocuments is Documents for a file of objects. As kubectl does, it ends the last line, which a | block then keeps.
func ObjectDocuments(name string, data []byte) ([]Document, error) {
	text, err := fileText(name, data)
	if err != nil {
		return nil, err
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	return decodeAll(name, text)
}

// fileText is a copy of data as UTF-8 with line feeds, if it is within the limits.
func fileText(name string, data []byte) ([]byte, error) {
	if len(data) > userfile.MaxSize {
		return nil, &Error{schema.Position{File: name}, userfile.ErrTooLarge}
	}
	text, err := userfile.Decode(data)
	if err == nil {
		text = withLineFeeds(text)
		err = new(Extent).Add(text)
	}
	if err != nil {
		return nil, &Error{schema.Position{File: name}, err}
	}
	return text, nil
}

func decodeAll(name string, text []byte) ([]Document, error) {
	pieces := split(text)
	if len(pieces) > userfile.MaxObjects {
		return nil, &Error{schema.Position{File: name}, errTooMany}
	}
	documents := make([]Document, len(pieces))
	diags := make([]error, len(pieces))
	var size, values atomic.Int64
	// A file is refused at its first limit, so that it cannot repeat a costly document.
	group, stopped := errgroup.WithContext(context.Background())
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, p := range pieces {
		if stopped.Err() != nil {
			break
		}
		group.Go(func() error {
			var c converter
			documents[i], diags[i] = p.decode(name, &c)
			if errors.Is(diags[i], userfile.ErrLimit) {
				return diags[i]
			}
			if size.Add(int64(c.size)) > userfile.MaxSize || values.Add(int64(c.values)) > maxFileValues {
				return &Error{documents[i].Source, errAliases}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(documents, func(d Document) bool { return d.Value == nil }), errors.Join(diags...)
}

// withLineFeeds converts the other line ends that YAML allows to LF, so that lines can be counted.
func withLineFeeds(text []byte) []byte {
	if !bytes.ContainsRune(text, '\r') {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}

func (p piece) decode(name string, c *converter) (Document, error) {
	document := Document{Source: schema.Position{File: name, Line: p.contentLine}}
	if countValues(p.text) > maxDocumentValues {
		return document, &Error{document.Source, errDocumentValues}
	}
	decoded, err := p.unmarshal()
	if err != nil {
		return document, p.explain(document.Source, err)
	}
	value, err := c.value(decoded, 0)
	if err != nil {
		return document, &Error{document.Source, err}
	}
	document.Value = value
	return document, nil
}

func (p piece) unmarshal() (decoded any, err error) {
	if json.Valid(p.text) {
		err = kubejson.Unmarshal(p.text, &decoded)
		return decoded, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(p.text))
	if err := decoder.Decode(&decoded); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	// A line that is indented less than the first ends the document, and must not be lost in silence.
	switch err := decoder.Decode(new(any)); {
	case err == nil:
		return nil, errors.New("documents must be separated by a line of ---")
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return decoded, nil
}
