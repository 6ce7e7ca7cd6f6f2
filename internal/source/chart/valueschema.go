package chart

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	helmchart "helm.sh/helm/v3/pkg/chart"
)

const schemaAddress = "file:///values.schema.json"

// checkValues enforces the values.schema.json of the chart and of its enabled dependencies.
func checkValues(chart *helmchart.Chart, values map[string]any, late unfilled) (warnings []string, err error) {
	var diags []error
	if chart.Schema != nil {
		warnings, err = checkSchema(chart, values, late)
		diags = append(diags, err)
	}
	dependencies := slices.SortedFunc(slices.Values(chart.Dependencies()), func(a, b *helmchart.Chart) int { return strings.Compare(a.Name(), b.Name()) })
	for _, dependency := range dependencies {
		if own, ok := values[dependency.Name()].(map[string]any); ok {
			more, err := checkValues(dependency, own, late)
			warnings, diags = append(warnings, more...), append(diags, err)
		}
	}
	return warnings, errors.Join(diags...)
}

func checkSchema(chart *helmchart.Chart, values map[string]any, late unfilled) (warnings []string, err error) {
	compiled, outside, err := compileSchema(chart.Schema)
	if err != nil {
		return nil, fmt.Errorf("the values.schema.json of %s is not valid: %w", chart.Name(), err)
	}
	for _, address := range outside {
		warnings = append(warnings, fmt.Sprintf("the values.schema.json of %s refers to %s, which is not fetched: the values that it describes are not checked", chart.Name(), address))
	}
	diag, failed := errors.AsType[*jsonschema.ValidationError](compiled.Validate(values))
	if failed && !late.excuses(diag, values) {
		sortCauses(diag)
		_, causes, _ := strings.Cut(diag.Error(), "\n")
		return nil, fmt.Errorf("the values do not meet the values.schema.json of %s:\n%s", chart.Name(), causes)
	}
	return warnings, nil
}

// sortCauses gives the validator's findings, which follow the order of a map, a fixed order.
func sortCauses(diag *jsonschema.ValidationError) {
	for _, cause := range diag.Causes {
		sortCauses(cause)
	}
	slices.SortFunc(diag.Causes, func(a, b *jsonschema.ValidationError) int { return strings.Compare(a.Error(), b.Error()) })
}

// compileSchema reads no file and no network. It returns the outside documents that it did without.
func compileSchema(text []byte) (compiled *jsonschema.Schema, outside []string, err error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, nil, err
	}
	base, _ := url.Parse(schemaAddress)
	refs := references{inside: map[string]bool{schemaAddress: true}, outside: map[string]bool{}}
	// The first walk only learns the documents that the schema itself holds.
	refs.walk(document, base, false)
	refs.walk(document, base, true)
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(schemaAddress, document); err != nil {
		return nil, nil, err
	}
	compiled, err = compiler.Compile(schemaAddress)
	return compiled, slices.Sorted(maps.Keys(refs.outside)), err
}

type references struct{ inside, outside map[string]bool }

// walk records each $id and, if drop is set, removes each $ref that leads outside. It reports whether it removed any.
func (r references) walk(node any, base *url.URL, drop bool) (dropped bool) {
	switch n := node.(type) {
	case []any:
		for _, item := range n {
			dropped = r.walk(item, base, drop) || dropped
		}
	case map[string]any:
		if id := documentOf(base, n["$id"]); id != nil {
			base, r.inside[id.String()] = id, true
		}
		if target := documentOf(base, n["$ref"]); drop && target != nil && !r.inside[target.String()] {
			delete(n, "$ref")
			dropped, r.outside[target.String()] = true, true
		}
		for keyword, inner := range n {
			if !r.walk(inner, base, drop) {
				continue
			}
			dropped = true
			// Under these, a schema that allows more can make the whole allow less.
			if keyword == "oneOf" || keyword == "not" || keyword == "if" {
				delete(n, keyword)
			}
		}
	}
	return dropped
}

// documentOf is the address that a reference leads to, less its fragment.
func documentOf(base *url.URL, reference any) *url.URL {
	text, ok := reference.(string)
	if !ok {
		return nil
	}
	address, err := base.Parse(text)
	if err != nil {
		return nil
	}
	address.Fragment, address.RawFragment = "", ""
	return address
}
