package ui

import (
	"bufio"
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v2"

	"github.com/alchemy/alchemy/schema"
)

// Objects streams objects as YAML documents. It writes with the library that kubectl
// reads with, so that a string such as "yes" or "0644" is quoted where it must be.
func (t *Terminal) Objects(objects []schema.Object) error {
	out := bufio.NewWriterSize(t, 64<<10)
	for _, object := range objects {
		document, err := ObjectYAML(object.Body)
		if err != nil {
			return err
		}
		_, _ = out.WriteString("---\n") // the next write reports a failure
		if _, err := out.Write(document); err != nil {
			return err
		}
	}
	return out.Flush()
}

// ObjectYAML is one object as build prints it.
func ObjectYAML(body map[string]any) ([]byte, error) {
	var q quoter
	document, err := yaml.Marshal(q.prepare(body))
	if len(q.replacements) == 0 {
		return document, err
	}
	return []byte(strings.NewReplacer(q.replacements...).Replace(string(document))), err
}

// quoter works around the strings that the library writes wrongly, and cannot be told to quote.
// It gives the library a random word for each, to be replaced by the quoted string.
type quoter struct{ replacements []string }

// prepare also fixes the order of every map. The library's own order is not
// total where keys mix letters and digits, so it can differ between runs.
func (q *quoter) prepare(value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(yaml.MapSlice, 0, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			fields = append(fields, yaml.MapItem{Key: q.prepare(key), Value: q.prepare(value[key])})
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = q.prepare(item)
		}
		return items
	case string:
		// A bare << merges maps, and YAML takes the other two for line breaks.
		if value == "<<" || strings.Contains(value, "\u2028") || strings.Contains(value, "\u2029") {
			word := "x" + rand.Text()
			q.replacements = append(q.replacements, word, strconv.Quote(value))
			return word
		}
	}
	return value
}
