package check

import (
	"reflect"

	"github.com/alchemy/alchemy/schema"
)

// jsonType is a type of OpenAPI, or intOrString. The empty one allows any value.
type jsonType string

const intOrString jsonType = "int-or-string"

func (t jsonType) String() string {
	switch t {
	case "object":
		return "a map"
	case "array":
		return "a list"
	case "integer":
		return "a whole number"
	case "boolean":
		return "true or false"
	case intOrString:
		return "a whole number or a string"
	}
	return "a " + string(t)
}

func jsonTypeOf(t reflect.Type) jsonType {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "object"
	case reflect.Slice:
		return "array"
	case reflect.String:
		return "string"
	case reflect.Bool:
		return "boolean"
	case reflect.Int32, reflect.Int64:
		return "integer"
	case reflect.Float64:
		return "number"
	}
	return ""
}

// expect reports whether a value that is not null has the type, and records a problem if not.
func (n node) expect(want jsonType) bool {
	have := jsonTypeOf(reflect.TypeOf(n.value))
	if _, whole := n.integer(); whole || n.willBe(schema.LateNumber) {
		have = "integer"
	} else if n.willBe(schema.LateBool) {
		have = "boolean"
	}
	switch {
	case want == "" || want == have,
		want == "number" && have == "integer",
		want == intOrString && (have == "integer" || have == "string"):
		return true
	case want == "string" && have != "object" && have != "array":
		n.fail("must be a string: put it in quotes")
	case have == "number":
		n.fail("must be %s, not a fraction", want)
	default:
		n.fail("must be %s, not %s", want, have)
	}
	return false
}
