package review

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/k8s/fields"
)

// textSeparator stands between a field's path and a path within its text.
const textSeparator = " › "

// byKey turns a change to a string that holds JSON or YAML into changes to its keys.
// It leaves any other as it is, and so too one in which keys would not show all that differs.
func byKey(f applier.FieldChange) []applier.FieldChange {
	before, after := readDocument(f.Before), readDocument(f.After)
	if before == nil || after == nil || before.comments != after.comments {
		return []applier.FieldChange{f}
	}
	const root = "text" // Compare would skip an object's own fields, such as kind and status
	var changes []applier.FieldChange
	for _, d := range fields.Compare(map[string]any{root: before.value}, map[string]any{root: after.value}) {
		path := strings.TrimSuffix(f.Path+textSeparator+strings.TrimPrefix(strings.TrimPrefix(d.Path, root), "."), textSeparator)
		changes = append(changes, applier.FieldChange{Path: path, Before: encode(d.Before), After: encode(d.After), Manager: f.Manager})
	}
	if len(changes) == 0 {
		return []applier.FieldChange{f}
	}
	return changes
}

// document is a map or a list that was read from a string.
type document struct {
	value    any
	comments string
	// opaque means that it has an alias, a tag or an odd key, whose meaning the value lacks.
	opaque bool
}

// readDocument returns nil unless raw is a string with one plain map or list in it.
func readDocument(raw json.RawMessage) *document {
	text, _ := asText(raw)
	if !strings.Contains(text, "\n") && !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return nil
	}
	var root, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if decoder.Decode(&root) != nil || !errors.Is(decoder.Decode(&second), io.EOF) || len(root.Content) == 0 || len(root.Content[0].Content) == 0 {
		return nil
	}
	d := &document{}
	if d.value = d.read(&root); d.opaque {
		return nil
	}
	return d
}

func (d *document) read(node *yaml.Node) any {
	d.comments += node.HeadComment + node.LineComment + node.FootComment
	d.opaque = d.opaque || node.Kind == yaml.AliasNode || node.Style&yaml.TaggedStyle != 0
	switch node.Kind {
	case yaml.DocumentNode:
		return d.read(node.Content[0])
	case yaml.SequenceNode:
		return each(node.Content, d.read)
	case yaml.MappingNode:
		entries := map[string]any{}
		for i := 0; i < len(node.Content); i += 2 {
			key := node.Content[i]
			d.read(key)
			d.opaque = d.opaque || key.Kind != yaml.ScalarNode || entries[key.Value] != nil
			entries[key.Value] = d.read(node.Content[i+1])
		}
		return entries
	}
	if node.Style == 0 && json.Valid([]byte(node.Value)) {
		return json.RawMessage(node.Value) // as it is written, so that 1.10 differs from 1.1
	}
	return node.Value
}

// encode is nil for an absent value.
func encode(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON or YAML
	return json.RawMessage(strings.TrimSuffix(text.String(), "\n"))
}

// asText returns the string that raw holds, if it is one.
func asText(raw json.RawMessage) (text string, ok bool) {
	ok = len(raw) > 0 && raw[0] == '"' && json.Unmarshal(raw, &text) == nil
	return text, ok
}
