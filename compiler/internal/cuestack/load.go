// Package cuestack evaluates a stack that is written in CUE, and exports it with its positions.
package cuestack

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/load"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"
	"cuelang.org/go/mod/modfile"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

// The files that let a CUE module import the schema, relative to its root.
const (
	ModuleFile = "cue.mod/module.cue"
	SchemaFile = "cue.mod/gen/" + schema.ImportPath + "/schema.cue"
	// Module is the ModuleFile of a stack that has none of its own.
	Module = "module: \"stack.local\"\nlanguage: version: \"v0.16.0\"\n"
)

// Stack is a CUE file or package, parsed.
type Stack struct {
	// dir is the stack's folder as the user gave it.
	dir, absoluteDir string
	// schemaDir is where the schema's files are, or seem to be.
	schemaDir string
	instance  *build.Instance
	// given is the file through which the stage and the params are unified in.
	given *ast.File
	// names remembers how each file is shown.
	names map[string]string
}

// Load parses the file or package at path, in the folder dir, and what it imports.
func Load(dir, path string) (*Stack, []tree.Fault) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, []tree.Fault{{Message: err.Error()}}
	}
	s := &Stack{dir: dir, absoluteDir: absolute, names: map[string]string{}}
	config := &load.Config{Dir: absolute, ModuleRoot: moduleRoot(absolute), Overlay: map[string]load.Source{}, ParseFile: s.parse}
	if config.ModuleRoot == "" {
		config.ModuleRoot = absolute
		config.Overlay[filepath.Join(absolute, ModuleFile)] = load.FromString(Module)
	}
	s.schemaDir = filepath.Join(config.ModuleRoot, "schema")
	if !isAlchemy(config.ModuleRoot) {
		served := filepath.Join(config.ModuleRoot, SchemaFile)
		config.Overlay[served], s.schemaDir = load.FromBytes(shape.Source()), filepath.Dir(served)
	}
	argument := "."
	if path != dir {
		argument = "./" + filepath.Base(path)
	} else if files := anonymousFiles(absolute); len(files) == 1 {
		argument = "./" + files[0]
	}
	if s.instance = load.Instances([]string{argument}, config)[0]; s.instance.Err != nil {
		return nil, s.faults(s.instance.Err, schema.Position{File: path})
	}
	s.given = &ast.File{Filename: filepath.Join(s.schemaDir, "given.cue")}
	s.instance.Files = append(s.instance.Files, s.given)
	return s, nil
}

// moduleRoot is the folder of the CUE module that an absolute folder is in, or "".
func moduleRoot(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(filepath.Join(dir, "cue.mod")); err == nil && info.IsDir() {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// isAlchemy recognises the module that has the schema as a package of its own.
func isAlchemy(root string) bool {
	// The loader reports a module file that is not right.
	data, _ := os.ReadFile(filepath.Join(root, ModuleFile))
	module, err := modfile.ParseNonStrict(data, ModuleFile)
	return err == nil && module.ModuleRootPath()+"/schema" == schema.ImportPath
}

// anonymousFiles lists a folder's CUE files, unless one of them has a package clause.
func anonymousFiles(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".cue" {
			if PackageOf(filepath.Join(dir, entry.Name())) != "" {
				return nil
			}
			names = append(names, entry.Name())
		}
	}
	return names
}

// PackageOf is the package that a file says it is of, or "".
func PackageOf(name string) string {
	data, _ := tree.ReadText(name)
	file, _ := parser.ParseFile(name, data, parser.PackageClauseOnly)
	if file == nil {
		return ""
	}
	return file.PackageName()
}

// parse reads a user's file within the limits, and loosens #Stack. Alchemy
// checks the exported data itself, which is quicker and gives better errors.
func (s *Stack) parse(name string, source any, config parser.Config) (*ast.File, error) {
	if filepath.Dir(name) != s.schemaDir {
		data, err := tree.ReadText(name)
		if err != nil {
			return nil, err
		}
		file, err := parser.ParseFile(name, bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), config)
		if err == nil {
			ast.Walk(file, allowRef, nil)
		}
		return file, err
	}
	file, err := parser.ParseFile(name, source, config)
	if err != nil {
		return nil, err
	}
	for _, declaration := range file.Decls {
		if field, ok := declaration.(*ast.Field); ok && labelOf(field) == "#Stack" {
			field.Value, err = parser.ParseExpr(name, "{#Refs, resources?: [string]: {...}, ...}")
		}
	}
	return file, err
}

// allowRef lets the user's own definitions of resources, which are closed, take the ref that #Stack adds.
func allowRef(n ast.Node) bool {
	definition, ok := n.(*ast.Field)
	if !ok || !strings.HasPrefix(strings.TrimPrefix(labelOf(definition), "_"), "#") {
		return true
	}
	ast.Walk(definition.Value, nil, func(n ast.Node) {
		if fields, ok := n.(*ast.StructLit); ok && slices.ContainsFunc(fields.Elts, isKind) {
			// A quoted label hides no name of the user's.
			fields.Elts = append(fields.Elts, &ast.Field{Label: ast.NewString("ref"), Constraint: token.OPTION, Value: ast.NewIdent("_")})
		}
	})
	return false
}

// isKind recognises a kind field that may be a resource's.
func isKind(declaration ast.Decl) bool {
	field, ok := declaration.(*ast.Field)
	return ok && labelOf(field) == "kind"
}

func labelOf(field *ast.Field) string {
	name, _, _ := ast.LabelName(field.Label)
	return name
}

// Files lists the files of the stack and of the packages that it imports.
func (s *Stack) Files() []string {
	var names []string
	for _, instance := range append(s.instance.Dependencies(), s.instance) {
		for _, file := range instance.BuildFiles {
			names = append(names, file.Filename)
		}
	}
	return names
}
