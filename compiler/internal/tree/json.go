package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// ParseJSON reads a JSON file. The tree is nil if nothing could be read.
func ParseJSON(name string, data []byte) (*Node, []Diagnostic) {
	if !utf8.Valid(data) {
		return nil, []Diagnostic{{At: userfile.Locate(name, data, bytes.IndexRune(data, utf8.RuneError)), Message: "not valid UTF-8", Fix: "save the file as UTF-8 text"}}
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		f := Diagnostic{At: userfile.Locate(name, data, max(int(syntax.Offset)-1, 0)), Message: "not valid JSON: " + syntax.Error()}
		if strings.Contains(f.Message, "exceeded max depth") {
			f.Message = tooDeep
		}
		return nil, []Diagnostic{f}
	}
	r := jsonReader{data: data, decoder: json.NewDecoder(bytes.NewReader(data)), at: userfile.Locate(name, data, 0)}
	r.decoder.UseNumber()
	return r.finish(r.read())
}

// jsonReader reads text that is known to be valid, so no token fails.
type jsonReader struct {
	Builder
	data    []byte
	decoder *json.Decoder
	at      schema.Position
	offset  int
}

// next is the position of the next token.
func (r *jsonReader) next() schema.Position {
	start := len(r.data) - len(bytes.TrimLeft(r.data[r.decoder.InputOffset():], " \t\r\n,:"))
	r.at, r.offset = userfile.Advance(r.at, r.data[r.offset:start]), start
	return r.at
}

func (r *jsonReader) read() *Node {
	at := r.next()
	token, _ := r.decoder.Token()
	switch v := token.(type) {
	case string:
		return NewString(at, v)
	case bool:
		return NewScalar(at, strconv.FormatBool(v), v)
	case json.Number:
		return r.Number(at, v.String())
	case json.Delim:
		return r.collection(at, v == '{')
	}
	return &Node{Kind: Null, At: at}
}

func (r *jsonReader) collection(at schema.Position, isMap bool) *Node {
	var items []*Node
	var fields []Field
	for !r.Stopped && r.decoder.More() {
		if isMap {
			key := r.read()
			fields = append(fields, Field{key, r.Child(key.Text, key.At, r.read)})
		} else {
			items = append(items, r.Child(Index(len(items)), r.next(), r.read))
		}
	}
	_, _ = r.decoder.Token()
	if isMap {
		return NewMap(at, r.distinct(fields))
	}
	return NewList(at, items)
}

// Number reads a number in JSON's spelling.
func (b *Builder) Number(at schema.Position, text string) *Node {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return NewScalar(at, text, whole)
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return b.Fail(at, "the number is too large", "quote it")
	}
	return NewScalar(at, text, number)
}
