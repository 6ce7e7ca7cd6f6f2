// Package usercue loads a user's CUE, whether a stack or a package of kinds or policies, and exports it with its positions.
// An evaluation cannot be told to stop, so each runs in a worker of the limit package.
package usercue

import (
	"bytes"
	"os"
	"path/filepath"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/load"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/mod/modfile"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// The files that let a CUE module import the schema, relative to its root.
const (
	ModuleFile = "cue.mod/module.cue"
	SchemaFile = "cue.mod/gen/" + schema.ImportPath + "/schema.cue"
	// Module is the ModuleFile of a stack that has none of its own.
	Module = "module: \"stack.local\"\nlanguage: version: \"v0.16.0\"\n"
)

// Package is a CUE file or package and what it imports, parsed.
type Package struct {
	// dir is the folder that it was loaded from, as the user gave it.
	dir, absoluteDir, moduleRoot string
	// schemaDir is where the schema's files are, or seem to be.
	schemaDir string
	instance  *build.Instance
	// names remembers how each file is shown.
	names map[string]string
	// rules is made when an error first needs it.
	rules ruleSpans
}

// Load parses the package and its imports. Only a worker calls this.
func (a Address) Load() (*Package, []tree.Diagnostic) { return a.load(func(*Package, *ast.File) {}) }

// Value loads the package, with the edits made to each of its files, and evaluates it. Only a worker calls this.
func (a Address) Value(edits ...func(*ast.File)) (*Package, cue.Value, []tree.Diagnostic) {
	p, diags := a.load(func(_ *Package, file *ast.File) {
		for _, edit := range edits {
			edit(file)
		}
	})
	if len(diags) > 0 {
		return nil, cue.Value{}, diags
	}
	return p.value(a.At)
}

func (p *Package) value(at schema.Position) (*Package, cue.Value, []tree.Diagnostic) {
	value := cuecontext.New().BuildInstance(p.instance)
	if diags := append(p.Diagnostics(value.Validate(), at), p.badPatterns()...); len(diags) > 0 {
		return nil, cue.Value{}, diags
	}
	return p, value, nil
}

// load parses the package. Each file passes through edit.
func (a Address) load(edit func(*Package, *ast.File)) (*Package, []tree.Diagnostic) {
	p := &Package{dir: a.Dir, absoluteDir: a.AbsoluteDir, moduleRoot: ModuleRoot(a.AbsoluteDir), names: map[string]string{}}
	overlay := map[string]load.Source{}
	if p.moduleRoot == "" {
		p.moduleRoot = a.AbsoluteDir
		overlay[filepath.Join(a.AbsoluteDir, ModuleFile)] = load.FromString(Module)
	}
	p.schemaDir = filepath.Join(p.moduleRoot, "schema")
	if !isAlchemy(p.moduleRoot) {
		served := filepath.Join(p.moduleRoot, SchemaFile)
		overlay[served], p.schemaDir = load.FromBytes(shape.Source()), filepath.Dir(served)
	}
	parse := func(name string, source any, config parser.Config) (*ast.File, error) {
		file, err := p.parse(name, source, config)
		if err == nil {
			edit(p, file)
		}
		return file, err
	}
	config := &load.Config{Dir: a.AbsoluteDir, ModuleRoot: p.moduleRoot, Overlay: overlay, ParseFile: parse, Env: a.Env}
	instances := load.Instances([]string{a.Argument}, config)
	if len(instances) != 1 {
		return nil, []tree.Diagnostic{{At: a.At, Message: a.Argument + " must name one package"}}
	}
	if p.instance = instances[0]; p.instance.Err != nil {
		return nil, p.Diagnostics(p.instance.Err, a.At)
	}
	return p, nil
}

// parse reads a user's file within the limits.
func (p *Package) parse(name string, source any, config parser.Config) (*ast.File, error) {
	if filepath.Dir(name) != p.schemaDir {
		data, err := userfile.ReadText(name)
		if err != nil {
			return nil, err
		}
		source = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return parser.ParseFile(name, source, config)
}

// ModuleRoot is the folder of the CUE module that a folder is in, or "".
func ModuleRoot(dir string) string {
	for dir, _ = filepath.Abs(dir); ; dir = filepath.Dir(dir) {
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

// Files lists the files of the package and of those that it imports, the files that they embed, and the module file that pins them.
func (p *Package) Files() []string {
	names := []string{filepath.Join(p.moduleRoot, ModuleFile)}
	for _, instance := range append(p.instance.Dependencies(), p.instance) {
		for _, file := range instance.BuildFiles {
			names = append(names, file.Filename)
		}
	}
	for _, file := range p.syntax() {
		for _, name := range embedded(file) {
			names = append(names, filepath.Join(filepath.Dir(file.Filename), name))
		}
	}
	return names
}

// syntax lists the parsed files, other than the schema's.
func (p *Package) syntax() []*ast.File {
	var files []*ast.File
	for _, instance := range append(p.instance.Dependencies(), p.instance) {
		for _, file := range instance.Files {
			if filepath.Dir(file.Filename) != p.schemaDir {
				files = append(files, file)
			}
		}
	}
	return files
}
