package usercue

import (
	"os"
	"path/filepath"
	"strings"

	"cuelang.org/go/cue/parser"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// Address is all that a worker needs to load a package. A worker outlives a change of folder or of environment.
type Address struct {
	// Dir is the folder to load from, as the user gave it.
	Dir, AbsoluteDir string
	// Argument is what the cue binary would be given there.
	Argument string
	Env      []string
	// At is where to show an error that has no place of its own.
	At schema.Position
}

func newAddress(dir, argument string, at schema.Position) (Address, error) {
	absolute, err := filepath.Abs(dir)
	return Address{Dir: dir, AbsoluteDir: absolute, Argument: argument, Env: os.Environ(), At: at}, err
}

// Find gives the package that an entry of kinds or policies names: a folder, or an
// import path that the module of the stack in dir resolves.
func Find(dir string, entry *tree.Node) (Address, []tree.Diagnostic) {
	fail := func(message, fix string) (Address, []tree.Diagnostic) {
		return Address{}, []tree.Diagnostic{{At: entry.At, Message: message, Fix: fix}}
	}
	argument, folder := entry.Text, userfile.Path(dir, entry.Text)
	first, _, _ := strings.Cut(entry.Text, "/")
	switch info, err := os.Stat(folder); {
	case err == nil && info.IsDir():
		dir, argument = folder, folderArgument(folder)
	case err == nil:
		return fail(entry.Text+" is a file", "name the folder of a CUE package")
	case strings.HasPrefix(first, ".") || !strings.Contains(first, "."):
		return fail("there is no folder "+folder, "name the folder of a CUE package, or an import path such as example.com/platform/kinds")
	case ModuleRoot(dir) == "":
		return fail("an import path needs a cue.mod folder, here or above", "run `cue mod init`, then `cue mod get` with the module's path")
	}
	a, err := newAddress(dir, argument, entry.At)
	if err != nil {
		return fail(err.Error(), "")
	}
	return a, nil
}

// Failure is the error of a worker that gave no answer.
func Failure(at schema.Position, err error) []tree.Diagnostic {
	return []tree.Diagnostic{{At: at, Message: "evaluating the CUE: " + err.Error()}}
}

// folderArgument names a folder's package, or its one file if that has no package clause.
func folderArgument(dir string) string {
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".cue" {
			if PackageOf(filepath.Join(dir, entry.Name())) != "" {
				return "."
			}
			names = append(names, entry.Name())
		}
	}
	if len(names) == 1 {
		return "./" + names[0]
	}
	return "."
}

// PackageOf is the package that a file says it is of, or "".
func PackageOf(name string) string {
	data, _ := userfile.ReadText(name)
	file, _ := parser.ParseFile(name, data, parser.PackageClauseOnly)
	if file == nil {
		return ""
	}
	return file.PackageName()
}
