package shape

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cuelang.org/go/cue/format"
	"cuelang.org/go/cue/literal"
)

// CUESchema is Source with users' kinds added, each written from its JSON Schema so that it needs no import.
func CUESchema(inputs map[string]json.RawMessage) ([]byte, error) {
	source := Source()
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		var input jsonSchema
		if err := json.Unmarshal(inputs[name], &input); err != nil {
			return nil, err
		}
		source = fmt.Appendf(source, "\n#Kinds: %[1]q: {\n#Common\nkind: %[1]q\n%s}\n", name, input.fieldsInCUE())
	}
	if len(inputs) == 0 {
		return source, nil
	}
	return format.Source(source)
}

var cueTypes = map[string]string{"string": "string", "integer": "int", "number": "number", "boolean": "bool", "null": "null"}

func (j *jsonSchema) inCUE() string {
	var alternatives []string
	for _, value := range j.Enum {
		alternatives = append(alternatives, string(value))
	}
	for _, alternative := range j.AnyOf {
		alternatives = append(alternatives, alternative.inCUE())
	}
	switch {
	case len(alternatives) > 0:
		return strings.Join(alternatives, " | ")
	case j.Ref != "":
		return "#Ref"
	case j.Type == "object":
		return "{\n" + j.fieldsInCUE() + "}"
	case j.Type == "array":
		return "[...(" + j.Items.inCUE() + ")]"
	}
	text := cmp.Or(cueTypes[j.Type], "_")
	if j.Minimum != nil {
		text += " & >=" + string(j.Minimum)
	}
	if j.Maximum != nil {
		text += " & <=" + string(j.Maximum)
	}
	if j.Pattern != "" {
		text += " & =~" + literal.String.Quote(j.Pattern)
	}
	return text
}

func (j *jsonSchema) fieldsInCUE() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(j.Properties)) {
		if doc := j.Properties[name].Description; doc != "" {
			text.WriteString("// " + doc + "\n")
		}
		mark := "?"
		if slices.Contains(j.Required, name) {
			mark = "!"
		}
		fmt.Fprintf(&text, "%s%s: %s\n", literal.String.Quote(name), mark, j.Properties[name].inCUE())
	}
	// Others is false for a closed map.
	if others := new(jsonSchema); json.Unmarshal(j.Others, others) == nil {
		if len(j.Properties) > 0 {
			return text.String() + "...\n"
		}
		text.WriteString("[string]: " + others.inCUE() + "\n")
	}
	return text.String()
}
