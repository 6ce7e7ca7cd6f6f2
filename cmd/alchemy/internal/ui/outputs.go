package ui

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
)

// Outputs lists outputs, by resource id and then by name.
func (t *Terminal) Outputs(outputs map[string]map[string]json.RawMessage) {
	var rows [][]span
	for _, id := range slices.Sorted(maps.Keys(outputs)) {
		for _, name := range slices.Sorted(maps.Keys(outputs[id])) {
			rows = append(rows, []span{bold(id + "." + name), plain(unquoted(outputs[id][name]))})
		}
	}
	t.result(func(p *page) { p.table(0, rows) })
}

// Output prints one value bare, for a script.
func (t *Terminal) Output(value json.RawMessage) {
	_, _ = io.WriteString(t, Escape(unquoted(value))+"\n") // Err reports a failure
}

// unquoted is a string without its quotes, and any other value as JSON.
func unquoted(value json.RawMessage) string {
	var text *string
	if json.Unmarshal(value, &text) == nil && text != nil {
		return *text
	}
	return string(value)
}
