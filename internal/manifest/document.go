package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v2"
	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/alchemy/alchemy/schema"
)

// Document is one YAML or JSON document. Its numbers are int64 or float64.
type Document struct {
	Value  any
	Source schema.Position
}

// Documents decodes a file by kubectl's and Helm's rules, and leaves out the empty documents.
func Documents(name string, data []byte) ([]Document, error) {
	if len(data) > MaxSize {
		return nil, &Error{schema.Position{File: name}, errTooLarge}
	}
	text, err := decodeText(data)
	if err != nil {
		return nil, &Error{schema.Position{File: name}, err}
	}
	pieces := split(text)
	if len(pieces) > maxObjects {
		return nil, &Error{schema.Position{File: name}, errTooMany}
	}
	documents := make([]Document, len(pieces))
	faults := make([]error, len(pieces))
	var size atomic.Int64
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, p := range pieces {
		group.Go(func() error {
			if size.Load() > MaxSize {
				return nil
			}
			var c converter
			documents[i], faults[i] = p.decode(name, &c)
			if size.Add(int64(c.size)) > MaxSize {
				return &Error{documents[i].Source, errAliases}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(documents, func(d Document) bool { return d.Value == nil }), errors.Join(faults...)
}

func decodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	return text, err
}

func (p piece) decode(name string, c *converter) (Document, error) {
	document := Document{Source: schema.Position{File: name, Line: p.contentLine}}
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
		return nil, errors.New("documents must be parted by a line of ---, and lines must end in LF or CRLF")
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return decoded, nil
}

var (
	yamlLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// The library's parser counts lines from 0, and its scanner from 1.
	parserFault = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or '[\]}]'|<document start>)`)
)

// explain moves the library's line, which counts within the piece, into the file's position.
func (p piece) explain(at schema.Position, err error) error {
	message := err.Error()
	switch {
	case strings.Contains(message, "excessive aliasing"):
		return &Error{at, errAliases}
	case strings.Contains(message, "exceeded max depth"):
		return &Error{at, errTooDeep}
	case strings.Contains(message, "invalid map key"):
		return errorAt(at, "a key is a map or a list: if the file has {{ … }}, it is a template, or the value needs quotes")
	}
	found := yamlLine.FindStringSubmatch(message)
	if found == nil {
		return &Error{at, err}
	}
	message = message[len(found[0]):]
	if line, err := strconv.Atoi(found[1]); err == nil {
		if parserFault.MatchString(message) {
			line++
		}
		lines := bytes.Split(bytes.TrimRight(p.text, "\r\n"), []byte("\n"))
		line = min(line, len(lines))
		at.Line = p.firstLine + line - 1
		if bytes.HasPrefix(bytes.TrimLeft(lines[line-1], " "), []byte("\t")) {
			message = "indent with spaces, not tabs"
		}
	}
	if strings.Contains(message, "UTF-8") || strings.Contains(message, "control characters") {
		message += ": save the file as UTF-8 text"
	}
	return errorAt(at, "not valid YAML: %s", message)
}
