package shape

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// jsonSchema is the part of JSON Schema draft 7, which YAML editors all read, that a stack needs.
type jsonSchema struct {
	Schema      string                 `json:"$schema,omitempty"`
	Ref         string                 `json:"$ref,omitempty"`
	Description string                 `json:"description,omitempty"`
	Type        string                 `json:"type,omitempty"`
	Enum        []json.RawMessage      `json:"enum,omitempty"`
	Default     json.RawMessage        `json:"default,omitempty"`
	Pattern     string                 `json:"pattern,omitempty"`
	Minimum     json.RawMessage        `json:"minimum,omitempty"`
	Maximum     json.RawMessage        `json:"maximum,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	Patterns    map[string]*jsonSchema `json:"patternProperties,omitempty"`
	Names       *jsonSchema            `json:"propertyNames,omitempty"`
	// Others is a schema, or false, which editors report best.
	Others      json.RawMessage        `json:"additionalProperties,omitempty"`
	Not         *jsonSchema            `json:"not,omitempty"`
	AnyOf       []*jsonSchema          `json:"anyOf,omitempty"`
	AllOf       []*jsonSchema          `json:"allOf,omitempty"`
	If          *jsonSchema            `json:"if,omitempty"`
	Then        *jsonSchema            `json:"then,omitempty"`
	Definitions map[string]*jsonSchema `json:"definitions,omitempty"`
}

// JSONSchema describes a stack as it is written, so any value may be a reference. inputs holds the schemas of users' kinds.
func JSONSchema(inputs map[string]json.RawMessage) ([]byte, error) {
	s := Load()
	_, pattern := cuecontext.New().CompileBytes(Source()).LookupPath(cue.MakePath(cue.Def("Ref"))).Expr()
	reference, err := pattern[0].String()
	if err != nil {
		return nil, err
	}
	root := describeMap(s.Settings.Map(), 0)
	root.Schema = "http://json-schema.org/draft-07/schema#"
	root.Patterns = map[string]*jsonSchema{"^x-": {}}
	// Included files may have all the resources.
	root.Required, root.AnyOf = []string{"name"}, []*jsonSchema{{Required: []string{"resources"}}, {Required: []string{"include"}}}
	root.Definitions = map[string]*jsonSchema{"reference": {Type: "string", Pattern: reference}}
	kind := &jsonSchema{Description: "What the resource makes."}
	resource := &jsonSchema{Type: "object", Required: []string{"kind"}, Properties: map[string]*jsonSchema{"kind": kind}}
	// With if and then, an editor reports against the resource's own kind alone.
	for _, name := range append(slices.Clone(s.KindNames), slices.Sorted(maps.Keys(inputs))...) {
		kind.Enum = append(kind.Enum, encode(name))
		if s.Kinds[name] != nil {
			root.Definitions[name] = describeMap(s.Kinds[name].Map(), 0)
		} else if root.Definitions[name], err = describeUse(name, inputs[name]); err != nil {
			return nil, err
		}
		is := &jsonSchema{Required: []string{"kind"}, Properties: map[string]*jsonSchema{"kind": {Enum: []json.RawMessage{encode(name)}}}}
		resource.AllOf = append(resource.AllOf, &jsonSchema{If: is, Then: &jsonSchema{Ref: "#/definitions/" + name}})
	}
	root.Properties["resources"].AnyOf[0].Others = encode(resource)
	data, err := json.MarshalIndent(root, "", "  ")
	return append(data, '\n'), err
}

// describeUse adds the fields of every resource to a kind's input.
func describeUse(name string, input json.RawMessage) (*jsonSchema, error) {
	j := describeMap(Load().Common.Map(), 0)
	j.Properties["kind"] = &jsonSchema{Enum: []json.RawMessage{encode(name)}}
	return j, json.Unmarshal(input, j)
}

func encode[T string | *jsonSchema](value T) json.RawMessage {
	// Neither type can fail to encode.
	data, _ := json.Marshal(value)
	return data
}

// deepest ends the description of a user's type that holds itself.
const deepest = 8

func describe(t *Type, depth int) *jsonSchema {
	// A field that depends on others has no type by itself.
	if t.isAny() || t.kinds == cue.BottomKind || depth > deepest {
		return &jsonSchema{}
	}
	var alternatives []*jsonSchema
	if t.takes(tree.Map) {
		alternatives = append(alternatives, describeMap(t.Map(), depth))
	}
	if t.takes(tree.List) {
		alternatives = append(alternatives, &jsonSchema{Type: "array", Items: describe(t.Item(), depth+1)})
	}
	alternatives = append(alternatives, describeScalars(t)...)
	return &jsonSchema{AnyOf: append(alternatives, &jsonSchema{Ref: "#/definitions/reference"})}
}

func describeMap(m *Map, depth int) *jsonSchema {
	j := &jsonSchema{Type: "object", Properties: map[string]*jsonSchema{}, Others: json.RawMessage("false")}
	for _, f := range m.Fields {
		property := describe(f.Type, depth+1)
		property.Description = f.doc()
		property.Default = f.defaultJSON()
		j.Properties[f.Name] = property
		if f.Required {
			j.Required = append(j.Required, f.Name)
		} else if !f.isAny() && !f.takes(tree.Null) {
			property.AnyOf = append(property.AnyOf, &jsonSchema{Type: "null"})
		}
	}
	if m.Other != nil {
		j.Others = encode(describe(m.Other, depth+1))
		if names := describeScalars(m.Key); len(names) > 0 {
			j.Names = names[0]
		}
	}
	return j
}

func (f *Field) defaultJSON() (text json.RawMessage) {
	evaluating.Lock()
	defer evaluating.Unlock()
	if f.Default != nil {
		text, _ = json.Marshal(tree.Plain(f.Default, tree.AsWritten))
	} else if value, isMarked := f.value.Default(); isMarked && value.Kind() != cue.ListKind {
		text, _ = value.MarshalJSON()
	}
	return text
}

func (t *Type) doc() string {
	evaluating.Lock()
	defer evaluating.Unlock()
	var words []string
	for _, comment := range t.value.Doc() {
		words = append(words, strings.Fields(comment.Text())...)
	}
	return strings.Join(words, " ")
}

var jsonTypes = map[cue.Kind]string{
	cue.StringKind: "string", cue.IntKind: "integer", cue.NumberKind: "number", cue.FloatKind: "number", cue.BoolKind: "boolean", cue.NullKind: "null",
}

// describeScalars describes the alternatives that are neither a map nor a list.
func describeScalars(t *Type) []*jsonSchema {
	evaluating.Lock()
	defer evaluating.Unlock()
	var described []*jsonSchema
	if t.isAny() {
		return nil
	}
	choices := &jsonSchema{}
	for _, alternative := range operands(t.value.Eval(), cue.OrOp) {
		switch name := jsonTypes[alternative.IncompleteKind()]; {
		case name == "":
		case alternative.IsConcrete():
			value, _ := alternative.MarshalJSON()
			choices.Enum = append(choices.Enum, value)
		default:
			described = append(described, constrain(&jsonSchema{Type: name}, alternative))
		}
	}
	if len(choices.Enum) > 0 {
		described = append(described, choices)
	}
	return described
}

func constrain(j *jsonSchema, v cue.Value) *jsonSchema {
	for _, constraint := range operands(v, cue.AndOp) {
		op, arguments := constraint.Expr()
		if len(arguments) == 0 {
			continue
		}
		text, _ := arguments[0].String()
		value, _ := arguments[0].MarshalJSON()
		switch op {
		case cue.RegexMatchOp:
			j.Pattern = text
		case cue.NotRegexMatchOp:
			j.Not = &jsonSchema{Pattern: text}
		case cue.NotEqualOp:
			j.Not = &jsonSchema{Enum: []json.RawMessage{value}}
		case cue.GreaterThanEqualOp:
			j.Minimum = value
		case cue.LessThanEqualOp:
			j.Maximum = value
		}
	}
	return j
}

// operands takes a disjunction or a conjunction apart.
func operands(v cue.Value, joinedBy cue.Op) []cue.Value {
	op, parts := v.Expr()
	// Expr leaves out a default that another alternative covers.
	if _, hasDefault := v.Default(); op == cue.NoOp && len(parts) == 1 && hasDefault {
		op, parts = parts[0].Expr()
		if op == cue.NoOp {
			return parts
		}
		_, whole := v.Expr()
		v = whole[0]
	}
	if op != joinedBy {
		return []cue.Value{v}
	}
	var all []cue.Value
	for _, part := range parts {
		all = append(all, operands(part, joinedBy)...)
	}
	return all
}
