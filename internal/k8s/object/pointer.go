package object

import (
	"strconv"

	"github.com/go-openapi/jsonpointer"
)

// PointerSteps splits a JSON pointer into its steps. An invalid pointer has none.
func PointerSteps(pointer string) []string {
	parsed, _ := jsonpointer.New(pointer)
	return parsed.DecodedTokens()
}

// At is the value that the steps lead to, through maps and lists, or nil.
func At(value any, steps ...string) any {
	for _, step := range steps {
		value, _, _ = jsonpointer.GetForToken(value, step)
	}
	return value
}

// ReplaceLeaves replaces each scalar in body with what replace returns for it.
func ReplaceLeaves(body map[string]any, replace func(pointer string, leaf any) any) {
	var visit func(pointer string, value any) any
	visit = func(pointer string, value any) any {
		switch v := value.(type) {
		case map[string]any:
			for name, inner := range v {
				v[name] = visit(pointer+"/"+jsonpointer.Escape(name), inner)
			}
		case []any:
			for i, item := range v {
				v[i] = visit(pointer+"/"+strconv.Itoa(i), item)
			}
		default:
			return replace(pointer, value)
		}
		return value
	}
	visit("", body)
}
