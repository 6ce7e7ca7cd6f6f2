package tree

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// ParseYAML reads a file of one document. The tree is nil if nothing could be read.
func ParseYAML(name string, data []byte) (*Node, []Diagnostic) {
	documents, diags := ParseDocuments(name, data)
	switch {
	case len(documents) > 1:
		return nil, append(diags, Diagnostic{At: documents[1].At, Message: "a second document, but a stack is one document",
			Fix: "put plain Kubernetes objects in a file of their own, and name it in a ManifestSet"})
	case len(documents) == 1:
		return documents[0], diags
	case len(diags) == 0:
		diags = []Diagnostic{{At: schema.Position{File: name}, Message: "the file is empty", Fix: "`alchemy init` writes a stack to start from"}}
	}
	return nil, diags
}

// ParseDocuments reads the documents of a YAML file that are not empty.
func ParseDocuments(name string, data []byte) ([]*Node, []Diagnostic) {
	r := yamlReader{file: name, anchors: map[*yaml.Node]*Node{}}
	data = forParser(data)
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var documents []*Node
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, r.Diagnostics
		case err != nil:
			if syntax, found := userfile.FindSyntaxError(name, data, 0); found {
				return nil, []Diagnostic{{At: syntax.At, Message: syntax.Message, Fix: syntax.Fix}}
			}
			return nil, []Diagnostic{{At: schema.Position{File: name}, Message: "not valid YAML: " + strings.TrimPrefix(err.Error(), "yaml: ")}}
		}
		root, diags := r.finish(r.read(document.Content[0]))
		if root == nil {
			return nil, diags
		}
		if !root.Is(Null) {
			documents = append(documents, root)
		}
	}
}

type yamlReader struct {
	Builder
	file string
	// anchors are read once and shared, so that an alias bomb is measured and never built.
	anchors map[*yaml.Node]*Node
	merged  int
}

func (r *yamlReader) at(y *yaml.Node) schema.Position {
	return schema.Position{File: r.file, Line: y.Line, Column: y.Column}
}

func (r *yamlReader) read(y *yaml.Node) *Node {
	var n *Node
	switch y.Kind {
	case yaml.AliasNode:
		if n = r.anchors[y.Alias]; n == nil {
			n = r.Fail(r.at(y), "the alias *"+y.Value+" is inside its own anchor", "")
		}
	case yaml.MappingNode:
		n = r.mapping(y)
	case yaml.SequenceNode:
		items := make([]*Node, len(y.Content))
		for i, item := range y.Content {
			items[i] = r.child(Index(i), item)
		}
		n = NewList(r.at(y), items)
	default:
		n = r.scalar(y)
	}
	if y.Anchor != "" {
		r.anchors[y] = n
	}
	return n
}

func (r *yamlReader) child(step string, y *yaml.Node) *Node {
	return r.Child(step, r.at(y), func() *Node { return r.read(y) })
}

func (r *yamlReader) mapping(y *yaml.Node) *Node {
	fields := make([]Field, 0, len(y.Content)/2)
	var merged []*Node
	for i := 0; i < len(y.Content); i += 2 {
		if y.Content[i].Tag == "!!merge" {
			merged = append(merged, r.mergeSources(y.Content[i+1])...)
			continue
		}
		key := r.child("", y.Content[i])
		if key.Is(Map) || key.Is(List) {
			return r.Fail(key.At, "a key must be text", "quote a value that starts with {{")
		}
		fields = append(fields, Field{NewString(key.At, key.Text), r.child(key.Text, y.Content[i+1])})
	}
	return NewMap(r.at(y), r.inherit(r.distinct(fields), merged))
}

func (r *yamlReader) mergeSources(y *yaml.Node) []*Node {
	value := r.child("<<", y)
	sources := []*Node{value}
	if value.Is(List) {
		sources = value.Items
	}
	for _, source := range sources {
		if !source.Is(Map) && !source.Is(Invalid) {
			r.Fail(r.at(y), "<< merges a map or a list of maps, not "+source.Describe(), "")
		}
	}
	return sources
}

// inherit adds the merged fields. A map's own win, wherever << stands, and then the earlier source's.
func (r *yamlReader) inherit(fields []Field, sources []*Node) []Field {
	if len(sources) == 0 {
		return fields
	}
	taken := map[string]bool{}
	for _, f := range fields {
		taken[f.Key.Text] = true
	}
	for _, source := range sources {
		// Merging copies fields, so it is counted as it goes.
		if r.merged += source.Size(); r.merged > userfile.MaxSize {
			r.stop(source.At, tooExpanded)
			break
		}
		for _, f := range source.Fields {
			if !taken[f.Key.Text] {
				taken[f.Key.Text], fields = true, append(fields, f)
			}
		}
	}
	return fields
}

// oldBooleans are booleans to kubectl and Helm, and text to YAML 1.2.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

// IsBoolWord reports whether n is a boolean such as "no", which is a word where text is wanted.
func (n *Node) IsBoolWord() bool {
	_, old := oldBooleans[n.Text]
	return old && n.Kind == Bool
}

// scalar follows kubectl's and Helm's rules.
func (r *yamlReader) scalar(y *yaml.Node) *Node {
	at := r.at(y)
	if value, old := oldBooleans[y.Value]; old && (y.Style == 0 || y.Tag == "!!bool") {
		return NewScalar(at, y.Value, value)
	}
	switch y.ShortTag() {
	case "!!str", "!!timestamp", "!!merge":
		return NewString(at, y.Value)
	case "!!null":
		return &Node{Kind: Null, Text: y.Value, At: at}
	case "!!bool", "!!int", "!!float", "!!binary":
	default:
		return r.Fail(at, "unknown tag "+y.Tag, "quote a value that starts with !")
	}
	var value any
	if err := y.Decode(&value); err != nil {
		return r.Fail(at, "the value does not fit its tag "+y.Tag, "")
	}
	switch v := value.(type) {
	case string:
		return NewString(at, string(bytes.ToValidUTF8([]byte(v), []byte("\uFFFD"))))
	case int:
		value = int64(v)
	case uint64:
		value = float64(v)
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return r.Fail(at, y.Value+" is not a number that JSON can hold", "quote it")
		}
	}
	return NewScalar(at, y.Value, value)
}
