// Package shape reads the embedded CUE schema, and checks a stack's data against it field by field.
package shape

import (
	"bytes"
	"io/fs"
	"slices"
	"sync"

	"cuelang.org/go/cue"

	"github.com/alchemy/alchemy/schema"
)

const (
	clause = "package schema\n"
	// written is the file with what only a stack as written needs.
	written = "written.cue"
	// orReference is the alternative that lets stock cue take a reference for any value.
	orReference = " | #Ref"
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
	// Overrides is what a stage may set.
	Overrides *Type
	// Stage is the type of a stage's name.
	Stage     *Type
	KindNames []string
	Kinds     map[string]*Type
	Outputs   map[string][]string
}

// Load reads the schema, once.
var Load = sync.OnceValue(func() *Schema {
	root := evaluator().CompileBytes(bytes.ReplaceAll(join(written), []byte(orReference), nil))
	definition := func(name string) cue.Value { return root.LookupPath(cue.MakePath(cue.Def(name))) }
	s := &Schema{
		Settings:  newType(definition("Settings")),
		Overrides: newType(definition("Stage")),
		Stage:     newType(definition("Label")),
		Kinds:     map[string]*Type{},
	}
	_ = definition("Outputs").Decode(&s.Outputs)
	for kinds, _ := definition("Kinds").Fields(); kinds.Next(); {
		name := kinds.Selector().Unquoted()
		s.KindNames, s.Kinds[name] = append(s.KindNames, name), newType(kinds.Value())
	}
	return s
})
