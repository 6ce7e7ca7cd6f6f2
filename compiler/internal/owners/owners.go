// Package owners finds the stacks that a file belongs to.
package owners

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

// Of returns the stacks that the files or folders belong to, each once. Unlike one of paths, one of deleted need not exist or have an owner.
func Of(ctx context.Context, paths, deleted []string) ([]string, error) {
	var owners []string
	repositories := map[string][]candidate{}
	for i, path := range slices.Concat(paths, deleted) {
		stack := StackAt(filepath.Clean(path))
		// Any other file that looks like a stack may be one that a stack imports or includes.
		if stack != "" && (stack == filepath.Clean(path) && filepath.Ext(path) == "" || slices.Contains(source.FileNames, filepath.Base(stack))) {
			owners = append(owners, stack)
			continue
		}
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		root := repositoryOf(absolute)
		if _, searched := repositories[root]; !searched {
			repositories[root] = stacksUnder(ctx, root)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		before := len(owners)
		for _, c := range repositories[root] {
			if c.owns(absolute) {
				owners = append(owners, shown(c.path, path))
			}
		}
		if stack != "" && !isIncluded(repositories[root], absolute) {
			owners = slices.Insert(owners, before, stack)
		}
		// A deleted file still has owners, but a mistyped name must not pass for a valid stack.
		if _, err := os.Lstat(path); err != nil && len(owners) == before && i < len(paths) {
			return nil, err
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(owners, func(path string) bool {
		absolute, _ := filepath.Abs(path)
		again := seen[absolute]
		seen[absolute] = true
		return again
	}), nil
}

// candidate is a stack, and the files and folders that it reads. All are absolute.
type candidate struct {
	path   string
	inputs []string
	// cueFiles are those of its CUE packages, with the files that they import or embed.
	cueFiles []string
	// patterns are globs for the files that it includes.
	patterns []string
}

func (c candidate) includes(path string) bool {
	return path != c.path && slices.ContainsFunc(c.patterns, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, path)
		return matches
	})
}

func isIncluded(stacks []candidate, path string) bool {
	return slices.ContainsFunc(stacks, func(c candidate) bool { return c.includes(path) })
}

func (c candidate) owns(path string) bool {
	_, err := os.Lstat(path)
	// A package or an @embed glob no longer lists a file that was deleted, but may list its siblings.
	isListed := func(file string) bool {
		return isUnder(file, path) || err != nil && filepath.Dir(file) == filepath.Dir(path) && filepath.Ext(file) == filepath.Ext(path)
	}
	return slices.ContainsFunc(c.cueFiles, isListed) || c.includes(path) || slices.ContainsFunc(c.patterns, func(pattern string) bool { return isUnder(pattern, path) }) ||
		slices.ContainsFunc(c.inputs, func(input string) bool { return isUnder(path, input) || isUnder(input, path) })
}

func isUnder(path, folder string) bool {
	inside, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(inside)
}

// shown is a stack's path from the working folder, if the user's own path was.
func shown(stack, like string) string {
	here, _ := os.Getwd()
	if relative, err := filepath.Rel(here, stack); err == nil && !filepath.IsAbs(like) {
		return relative
	}
	return stack
}

// repositoryOf is where a path's stacks are looked for. Outside a repository
// that is the working folder, if the path is in it, or else the nearest stack above.
func repositoryOf(path string) string {
	var nearestStack string
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if info, err := os.Stat(dir); err == nil && info.IsDir() && nearestStack == "" && StackAt(dir) != "" {
			nearestStack = dir
		}
	}
	if here, err := os.Getwd(); err == nil && here != filepath.Dir(here) && isUnder(path, here) && (nearestStack == "" || isUnder(nearestStack, here)) {
		return here
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return cmp.Or(nearestStack, path)
	}
	return cmp.Or(nearestStack, filepath.Dir(path))
}

func stacksUnder(ctx context.Context, root string) []candidate {
	var stacks []candidate
	seen := map[string]bool{"": true}
	// A folder that cannot be read is skipped.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return fs.SkipAll
		case err != nil:
		case entry.IsDir() && path != root && slices.Contains([]string{".git", "node_modules", "cue.mod"}, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular():
			if stack := stackOfFile(path); !seen[stack] {
				seen[stack], stacks = true, append(stacks, newCandidate(ctx, stack))
			}
		}
		return nil
	})
	return slices.DeleteFunc(slices.Clone(stacks), func(c candidate) bool { return isIncluded(stacks, c.path) })
}

// StackAt is the stack that a file or a folder itself is, or "".
func StackAt(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	if !info.IsDir() {
		return stackOfFile(path)
	}
	entries, _ := os.ReadDir(path)
	var inCUE string
	for _, entry := range entries {
		if file := filepath.Join(path, entry.Name()); slices.Contains(source.FileNames, entry.Name()) {
			return file
		} else if filepath.Ext(file) == ".cue" && inCUE == "" {
			inCUE = stackOfFile(file)
		}
	}
	return inCUE
}

var (
	cueStack      = regexp.MustCompile(`(?m)^(\w+\.#Stack\b|resources:)`)
	topResources  = regexp.MustCompile(`(?m)^(resources|include) *:|"(resources|include)" *:`)
	topName       = regexp.MustCompile(`(?m)^name *:`)
	topAPIVersion = regexp.MustCompile(`(?m)^apiVersion *:`)
	nestedKind    = regexp.MustCompile(`[ {]kind: *"?(Deployment|Job|Manifest|HelmChart)`)
)

// stackOfFile recognises a stack file by its name, or else by what it holds, even if that does not parse.
func stackOfFile(path string) string {
	if slices.Contains(source.FileNames, filepath.Base(path)) {
		return path
	}
	extension := strings.ToLower(filepath.Ext(path))
	if extension != ".cue" && !userfile.IsYAMLOrJSON(path) {
		return ""
	}
	data, _ := userfile.ReadText(path)
	switch {
	case extension == ".cue" && cueStack.Match(data) && usercue.PackageOf(path) != "":
		return filepath.Dir(path)
	case extension == ".cue" && cueStack.Match(data):
		return path
	case extension == ".cue" || !topResources.Match(data) || topAPIVersion.Match(data):
		return ""
	}
	root, _ := tree.ParseYAML(path, data)
	hasKind := func(f tree.Field) bool { return f.Value.Get("kind") != nil }
	isIndex := root.Get("name") != nil && root.Get("include").Is(tree.List) && !slices.ContainsFunc(root.Keys(), isForeign)
	if isIndex || root == nil && topName.Match(data) && nestedKind.Match(data) || slices.ContainsFunc(root.Get("resources").Entries(), hasKind) {
		return path
	}
	return ""
}

// isForeign is true for a top-level key that no stack has.
func isForeign(key string) bool {
	return shape.Load().Settings.Map().ByName[key] == nil && !strings.HasPrefix(key, "x-")
}
