package ui

import (
	"bufio"
	"encoding/json"
	"io"
	"strings"

	"github.com/alchemy/alchemy/schema"
)

// JSON puts a value on standard output.
func (t *Terminal) JSON(value any) error {
	text, err := indentedJSON(value, "")
	if err == nil {
		_, err = io.WriteString(t, text+"\n")
	}
	return err
}

// SavedPlan prints what JSON would, but one resource at a time, as a large plan's text takes much memory.
func (t *Terminal) SavedPlan(plan *schema.Plan) error {
	if len(plan.Resources) == 0 {
		return t.JSON(plan)
	}
	const field, margin = `"resources": [`, "    "
	frame := *plan
	frame.Resources = []schema.Resource{}
	text, err := indentedJSON(frame, "")
	if err != nil {
		return err
	}
	head, tail, _ := strings.Cut(text, field)
	out := bufio.NewWriterSize(t, 64<<10)
	separator := head + field
	for _, resource := range plan.Resources {
		if text, err = indentedJSON(resource, margin); err != nil {
			return err
		}
		_, _ = out.WriteString(separator + "\n" + margin + text) // Flush reports a failure
		separator = ","
	}
	_, _ = out.WriteString("\n  " + tail + "\n")
	return out.Flush()
}

func indentedJSON(value any, margin string) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(margin, "  ")
	err := encoder.Encode(value)
	return Escape(strings.TrimSuffix(text.String(), "\n")), err
}
