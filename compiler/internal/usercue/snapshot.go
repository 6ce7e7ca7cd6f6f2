package usercue

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/inject/embed"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Snapshot returns the source of the package and of its imports, each after those that it imports.
func (p *Package) Snapshot() ([]schema.CUEPackage, error) {
	var packages []schema.CUEPackage
	var add func(*build.Instance) error
	add = func(instance *build.Instance) error {
		if slices.ContainsFunc(packages, func(saved schema.CUEPackage) bool { return saved.ImportPath == instance.ImportPath }) {
			return nil
		}
		for _, imported := range instance.Imports {
			if err := add(imported); err != nil {
				return err
			}
		}
		saved, err := p.snapshotPackage(instance)
		packages = append(packages, saved)
		return err
	}
	err := add(p.instance)
	return packages, err
}

func (p *Package) snapshotPackage(instance *build.Instance) (schema.CUEPackage, error) {
	saved := schema.CUEPackage{ImportPath: instance.ImportPath, Imports: map[string]string{}}
	if module := instance.ModuleFile; module != nil && module.Language != nil {
		saved.Language = module.Language.Version
	}
	for _, file := range instance.Files {
		for spec := range file.ImportSpecs() {
			written, _ := literal.Unquote(spec.Path.Value) // the loader has checked it
			if imported := instance.LookupImport(written); imported != nil {
				saved.Imports[written] = imported.ImportPath
			}
		}
		source, err := p.snapshotFile(instance, file)
		if err != nil {
			return saved, err
		}
		saved.Files = append(saved.Files, source)
	}
	return saved, nil
}

func (p *Package) snapshotFile(instance *build.Instance, file *ast.File) (schema.CUEFile, error) {
	dir, base := filepath.Split(file.Filename)
	if file.Filename == filepath.Join(p.moduleRoot, SchemaFile) {
		return schema.CUEFile{Name: filepath.Join(schema.ImportPath, base), Text: string(shape.Source())}, nil
	}
	text, err := userfile.ReadText(file.Filename)
	if err != nil {
		return schema.CUEFile{}, err
	}
	saved := schema.CUEFile{Name: p.relative(file.Filename), Text: strings.ReplaceAll(string(text), "\r\n", "\n"), Embedded: map[string][]byte{}}
	if !strings.HasPrefix(file.Filename, p.moduleRoot) {
		// The module cache's location would make the plan differ between machines.
		saved.Name = path.Join(instance.ImportPath, base)
	}
	for _, name := range embedded(file) {
		if saved.Embedded[name], err = userfile.Read(filepath.Join(dir, name)); err != nil {
			return saved, err
		}
	}
	return saved, nil
}

// embedded lists the files that a file's @embed attributes read, relative to its folder.
// Evaluation reports an attribute that is invalid or matches nothing.
func embedded(file *ast.File) []string {
	dir, base := filepath.Split(file.Filename)
	attributes, _ := embed.EmbeddedPaths(base, file)
	var names []string
	for _, attribute := range attributes {
		found, _ := attribute.FindAll(os.DirFS(dir))
		names = append(names, found...)
	}
	return names
}

// SnapshotValue evaluates the last package of a snapshot, with edit applied to each file. It reads no file.
// Only a worker calls this.
func SnapshotValue(packages []schema.CUEPackage, at schema.Position, edit func(*ast.File)) (*Package, cue.Value, []tree.Diagnostic) {
	p := &Package{schemaDir: filepath.Clean(schema.ImportPath), names: map[string]string{}}
	built := map[string]*build.Instance{}
	for _, saved := range packages {
		var err error
		if p.instance, err = restore(saved, built, edit); err != nil {
			return nil, cue.Value{}, p.Diagnostics(err, at)
		}
		built[saved.ImportPath] = p.instance
	}
	return p.value(at)
}

func restore(saved schema.CUEPackage, built map[string]*build.Instance, edit func(*ast.File)) (*build.Instance, error) {
	instance := build.NewContext().NewInstance("", nil)
	// @embed works only in a module.
	instance.ImportPath, instance.Module, instance.Root = saved.ImportPath, "snapshot", "."
	instance.CanonicalImportPath = func(written string) string {
		if resolved, ok := saved.Imports[written]; ok {
			return resolved
		}
		return written
	}
	for _, resolved := range saved.Imports {
		if built[resolved] == nil {
			return nil, fmt.Errorf("the imported package %q is missing", resolved)
		}
		instance.Imports = append(instance.Imports, built[resolved])
	}
	options := []parser.Option{parser.ParseComments}
	if saved.Language != "" {
		options = append(options, parser.Version(saved.Language))
	}
	for i, source := range saved.Files {
		file, err := parser.ParseFile(source.Name, source.Text, options...)
		if err != nil {
			return nil, err
		}
		folder, files := strconv.Itoa(i), fstest.MapFS{}
		for name, data := range source.Embedded {
			files[path.Join(folder, name)] = &fstest.MapFile{Data: data}
		}
		if len(file.Decls) > 0 {
			file.Pos().File().SetFSLoc(token.FSLoc{FS: files, Path: path.Join(folder, "source.cue")})
		}
		edit(file)
		if err := instance.AddSyntax(file); err != nil {
			return nil, err
		}
	}
	return instance, nil
}
