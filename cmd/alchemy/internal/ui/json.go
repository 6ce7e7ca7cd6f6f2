package ui

import (
	"encoding/json"
	"io"
	"strings"
)

// JSON puts a value on standard output.
func (t *Terminal) JSON(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(t, Escape(text.String()))
	return err
}
