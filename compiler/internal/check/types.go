package check

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// checkType checks a value against the Go type that the server decodes it into. A null fits anywhere.
func (c *checker) checkType(n node, t reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case n.value == nil:
	case t == reflect.TypeFor[intstr.IntOrString]():
		n.expect(intOrString)
	case t == reflect.TypeFor[resource.Quantity]():
		checkQuantity(n)
	case t == reflect.TypeFor[[]byte]():
		checkBase64(n)
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		checkDecodes(n, t)
	case !n.expect(jsonTypeOf(t)):
	case t.Kind() == reflect.Struct:
		c.checkFields(n, fieldsOf(t))
	case t.Kind() == reflect.Map:
		for name := range n.fields() {
			c.checkType(n.field(name), t.Elem())
		}
	case t.Kind() == reflect.Slice:
		for _, item := range n.items() {
			c.checkType(item, t.Elem())
		}
	case t.Kind() == reflect.Int32:
		if i, _ := n.integer(); t.OverflowInt(i) {
			n.fail("%d does not fit in 32 bits", i)
		}
	}
}

func (c *checker) checkFields(n node, known map[string]reflect.Type) {
	for name := range n.fields() {
		if t, ok := known[name]; ok {
			c.checkType(n.field(name), t)
		} else if !c.isAhead() {
			n.field(name).failUnknown(maps.Keys(known))
		}
	}
}

var structFields sync.Map

// fieldsOf maps a struct's JSON names to their types, those of inlined structs included.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	if cached, ok := structFields.Load(t); ok {
		return cached.(map[string]reflect.Type)
	}
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(fields, fieldsOf(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	structFields.Store(t, fields)
	return fields
}

func checkQuantity(n node) {
	if _, isText := n.value.(string); !isText {
		n.expect("number")
	} else if text, known := n.text(); known {
		if _, err := resource.ParseQuantity(strings.TrimSpace(text)); err != nil {
			n.fail("%q is not a quantity, such as 250m, 1.5 or 512Mi", text)
		}
	}
}

// checkBase64 does not quote the value, which may be a Secret's.
func checkBase64(n node) {
	if text, known := n.text(); n.expect("string") && known {
		if _, err := base64.StdEncoding.DecodeString(text); err != nil && !isBlankCABundle(n, text) {
			n.fail("is not base64; a Secret takes plain text under stringData")
		}
	}
}

// isBlankCABundle is true for the placeholder that the applier does not send.
func isBlankCABundle(n node, text string) bool {
	return n.name() == "caBundle" && strings.TrimSpace(text) == ""
}

func checkDecodes(n node, t reflect.Type) {
	text, err := json.Marshal(n.value)
	if err == nil {
		err = json.Unmarshal(text, reflect.New(t).Interface())
	}
	if err != nil && !n.isLate() {
		n.fail("is not a valid %s: %v", t.Name(), err)
	}
}
