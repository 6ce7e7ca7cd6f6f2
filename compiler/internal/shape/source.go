// Package shape reads the embedded CUE schema, and checks a stack's data against it: field by field
// for the defaults and for plain messages, and then as a whole.
package shape

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/parser"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

const (
	clause = "package schema\n"
	// written is the file with what only a stack as written needs.
	written = "written.cue"
	// orReference is the alternative that lets stock cue take a reference for any value.
	orReference = " | #Ref"
	// orOwnRefs lets the field ref, which is a git ref, also hold a CUE resource's references.
	orOwnRefs = " | #OwnRefs"
)

// Source is the whole schema as one CUE file.
func Source() []byte { return join() }

func join(except ...string) []byte {
	// The files are embedded, so reading them cannot fail.
	names, _ := fs.Glob(schema.Files, "*.cue")
	source := []byte(clause)
	for _, name := range names {
		if !slices.Contains(except, name) {
			data, _ := schema.Files.ReadFile(name)
			_, declarations, _ := bytes.Cut(data, []byte("\n"))
			source = append(source, declarations...)
		}
	}
	return source
}

// Schema is the definitions that a stack is checked against, once its references are filled in.
type Schema struct {
	Settings *Type
	// Included is the top level of an included file.
	Included *Type
	// Overrides is what a stage may set.
	Overrides *Type
	// Stage is the type of a stage's name.
	Stage     *Type
	KindNames []string
	Kinds     map[string]*Type
	Outputs   map[string][]string
	// ID is the type of a resource's id.
	ID *Type
	// Common is the fields of every resource.
	Common, Connection *Type
	// Validators has one for each kind, and ConnectionValidator is for a cluster field.
	Validators          map[string]*Validator
	ConnectionValidator *Validator
}

// OutputsOf lists what a resource offers: its kind's outputs, and the fields that it names. That is not known of every kind.
func (s *Schema) OutputsOf(kind string, spec *tree.Node) (names []string, isKnown bool) {
	names, isKnown = s.Outputs[kind]
	return slices.Concat(names, spec.Get("outputs").Keys()), isKnown
}

// LacksOutput is true only for a kind that is known.
func (s *Schema) LacksOutput(kind string, spec *tree.Node, output string) bool {
	names, isKnown := s.OutputsOf(kind, spec)
	return isKnown && !slices.Contains(names, output)
}

// Load reads the schema, once.
var Load = sync.OnceValue(func() *Schema {
	// The tests would catch an embedded file that does not parse.
	text := strings.NewReplacer(orReference, "", orOwnRefs, "").Replace(string(join(written)))
	file, _ := parser.ParseFile("schema.cue", text, parser.ParseComments)
	root, read := evaluator().BuildFile(file), namesRead(file)
	definition := func(name string) cue.Value { return root.LookupPath(cue.MakePath(cue.Def(name))) }
	s := &Schema{
		Settings:   newType(definition("Settings")),
		Included:   newType(definition("Included")),
		ID:         newType(definition("Id")),
		Overrides:  newType(definition("Stage")),
		Stage:      newType(definition("Label")),
		Kinds:      map[string]*Type{},
		Validators: map[string]*Validator{},
		Common:     newType(definition("Common")),
		Connection: newType(definition("Connection")),
	}
	validate := func(name string, t *Type) *Validator {
		return &Validator{definition: t, connection: s.Connection, rules: definition("Rules").LookupPath(cue.MakePath(cue.Str(name))), read: read}
	}
	s.ConnectionValidator = validate("Connection", s.Connection)
	_ = definition("Outputs").Decode(&s.Outputs)
	for kinds, _ := definition("Kinds").Fields(); kinds.Next(); {
		name := kinds.Selector().Unquoted()
		s.KindNames, s.Kinds[name] = append(s.KindNames, name), newType(kinds.Value())
		s.Validators[name] = validate(name, s.Kinds[name])
	}
	return s
})
