package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

// Included is a file that a stack includes, directly or through another.
type Included struct {
	Name string
	// Root is nil if the file could not be read.
	Root *tree.Node
}

// Inclusion is all that a stack's include leads to.
type Inclusion struct {
	Files []Included
	// Patterns are the names and globs as paths, so that a file which is added or deleted finds its stack.
	Patterns    []string
	Diagnostics []tree.Diagnostic
}

// Include reads the files that root includes, and theirs, each once.
func (src *Source) Include(root *tree.Node) Inclusion {
	w := includer{src: src, seen: map[string]bool{}}
	w.follow(src.Dir, root, []string{root.At.File})
	return w.Inclusion
}

type includer struct {
	Inclusion
	src  *Source
	seen map[string]bool
}

// follow reads what a file in dir includes. chain is the files that led to it, and then itself.
func (w *includer) follow(dir string, file *tree.Node, chain []string) {
	for i, entry := range file.Get("include").Elements() {
		fail := func(message, fix string) {
			w.Diagnostics = append(w.Diagnostics, tree.Diagnostic{At: entry.At, Path: tree.Path{"include", tree.Index(i)}, Message: message, Fix: fix})
		}
		// The schema refuses any other entry.
		if !entry.Is(tree.String) || entry.Text == "" {
			continue
		}
		w.Patterns = append(w.Patterns, userfile.Path(quoteGlob(dir), entry.Text))
		names, err := matching(dir, entry.Text, chain[len(chain)-1])
		if err != nil {
			fail(err.Error(), "")
		}
		for _, name := range names {
			start := slices.IndexFunc(chain, func(other string) bool { return realPath(other) == realPath(name) })
			if start >= 0 {
				fail(tree.Cycle(chain[start:]), "remove one of these includes")
			} else if err := w.read(name, chain); err != nil {
				fail(err.Error(), "")
			}
		}
	}
}

func (w *includer) read(name string, chain []string) error {
	if w.seen[realPath(name)] {
		return nil
	}
	if err := w.src.Root.Check(name); err != nil {
		return err
	}
	w.seen[realPath(name)] = true
	data, isParsed := w.src.parsed[name]
	if !isParsed {
		var err error
		if data, err = parseIncluded(name); err != nil {
			return err
		}
		w.src.parsed[name] = data
	}
	w.Files, w.Diagnostics = append(w.Files, Included{name, data.Root}), append(w.Diagnostics, data.Diagnostics...)
	w.follow(filepath.Dir(name), data.Root, append(slices.Clip(chain), name))
	return nil
}

func parseIncluded(name string) (usercue.Data, error) {
	switch info, err := os.Stat(name); {
	case err != nil:
		return usercue.Data{}, err
	case info.IsDir():
		return usercue.Data{}, fmt.Errorf("%s is a folder: name its files, as in %s", name, filepath.Join(filepath.Base(name), "*.yaml"))
	case !info.Mode().IsRegular() || !userfile.IsYAMLOrJSON(name):
		return usercue.Data{}, fmt.Errorf("%s is not a .yaml, .yml or .json file", name)
	}
	return parse(name)
}

// matching lists the files that an entry names. A glob skips the file that has it and, as in a shell, hidden files.
func matching(dir, entry, self string) ([]string, error) {
	if name := userfile.Path(dir, entry); !strings.ContainsAny(entry, "*?[") {
		if _, err := os.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no file %s", name)
		}
		return []string{name}, nil
	}
	names, err := filepath.Glob(userfile.Path(quoteGlob(dir), entry))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", entry, err)
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return realPath(name) == realPath(self) || strings.HasPrefix(filepath.Base(name), ".") && !strings.HasPrefix(path.Base(entry), ".")
	})
	if len(names) == 0 {
		return nil, fmt.Errorf("no file matches %s", userfile.Path(dir, entry))
	}
	return names, nil
}

// quoteGlob makes a folder's name match only itself.
var quoteGlob = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace

// realPath is the name itself for a file that cannot be read, which is reported when it is.
func realPath(name string) string {
	target, _ := userfile.RealPath(name)
	return cmp.Or(target, name)
}
