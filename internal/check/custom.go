package check

import (
	"maps"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// conform checks a value against a CRD's schema, and returns it as the server would validate it: with
// defaults, and without nulls. Unlike the server's own code, it passes late values and suggests
// names. open is true inside a part that preserves unknown fields.
func conform(n node, s *structural.Structural, open bool) any {
	if n.value == nil || s == nil {
		return n.value
	}
	want := jsonType(s.Type)
	if s.XIntOrString {
		want = intOrString
	}
	if !n.is(want) {
		return n.value
	}
	open = open || s.XPreserveUnknownFields
	before := len(n.report.problems)
	switch n.value.(type) {
	case map[string]any:
		n.value = conformFields(n, s, open)
	case []any:
		items := []any{}
		for _, item := range n.items() {
			items = append(items, conform(item, s.Items, open))
		}
		n.value = items
	}
	// A fault further in, such as a misspelt field, would be reported again here as a missing one.
	if s.ValueValidation != nil && len(n.report.problems) == before {
		checkConstraints(n, *s.ValueValidation)
	}
	return n.value
}

func conformFields(n node, s *structural.Structural, open bool) map[string]any {
	fields := map[string]any{}
	for name, value := range n.fields() {
		field, known := s.Properties[name]
		switch {
		case s.XEmbeddedResource && (name == "apiVersion" || name == "kind" || name == "metadata"):
			fields[name] = value
		case known && value == nil && !field.Nullable:
		case known:
			fields[name] = conform(n.field(name), &field, open)
		case s.AdditionalProperties != nil:
			fields[name] = conform(n.field(name), s.AdditionalProperties.Structural, open)
		// The server takes any field in an object that lists none.
		case open || len(s.Properties) == 0:
			fields[name] = value
		default:
			n.field(name).fail("unknown field%s", didYouMean(name, slices.Collect(maps.Keys(s.Properties))))
		}
	}
	for name, field := range s.Properties {
		if _, given := fields[name]; !given && field.Default.Object != nil {
			fields[name] = field.Default.Object
		}
	}
	return fields
}

// checkedFormats are among those that every release of the server enforces.
var checkedFormats = []string{"byte", "cidr", "date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "mac", "uri", "uuid"}

// checkConstraints applies the keywords that bound one value, such as enum, pattern and oneOf.
func checkConstraints(n node, constraints structural.ValueValidation) {
	var missing []string
	for _, name := range constraints.Required {
		if _, given := n.fields()[name]; !given && n.fields() != nil {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		n.fail("needs %s", strings.Join(missing, ", "))
		return
	}
	if n.isLate() {
		return
	}
	only := structural.Structural{ValueValidation: &constraints}
	if _, isText := n.value.(string); isText && slices.Contains(checkedFormats, constraints.Format) {
		only.Type = "string"
	} else {
		constraints.Format = ""
	}
	const subject = "it"
	if result := validate.NewSchemaValidator(only.ToKubeOpenAPI(), nil, subject, strfmt.Default).Validate(n.value); !result.IsValid() {
		message := strings.TrimPrefix(result.Errors[0].Error(), subject+" in body ")
		n.fail("%s", strings.TrimPrefix(message, `"`+subject+`" `))
	}
}
