package compiler

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/assemble"
	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/lockfile"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

// side is one revision of a stack in a diff. It reads nothing outside options.sources.Root.
type side struct {
	path    string
	options Options
	// src is nil if the revision has no such stack.
	src    *source.Source
	pins   lockfile.Pins
	isBase bool
	// hasEveryStage makes a stage that it lacks an error, and not an empty plan.
	hasEveryStage bool
}

func (s *side) open(open opener, isPlain bool) error {
	src, err := open(s.path, s.options.Values)
	if err != nil {
		return withinRoot(exported(err), s.options.sources.Root)
	}
	s.src, src.Root = src, s.options.sources.Root
	if isPlain {
		return nil
	}
	lock, err := readLockFile(s.path, src)
	if err == nil {
		s.pins = lock.Pins()
	}
	return err
}

// stages lists those that match. A stack with errors matches any name, so that compiling it reports them.
func (s *side) stages(ctx context.Context, pattern string) []string {
	if s.src == nil {
		return nil
	}
	declared, err := settings.ReadStages(ctx, s.src)
	if err != nil {
		return []string{pattern}
	}
	names, _ := declared.Select([]string{cmp.Or(pattern, settings.DefaultStage)}) // no match gives none
	return names
}

// read returns nil if the revision lacks the stack or the stage.
func (s *side) read(ctx context.Context, stage string) (*settings.Settings, error) {
	if s.src == nil || !s.hasEveryStage && len(s.stages(ctx, stage)) == 0 {
		return nil, nil
	}
	root, set := s.options.sources.Root, s.options.Set
	read, err := settings.Read(ctx, s.src, settings.Stage{Name: stage}, set)
	if err != nil && s.isBase {
		// The base may not have a param yet.
		set = slices.DeleteFunc(slices.Clone(set), func(one string) bool {
			_, err := settings.Read(ctx, s.src, settings.Stage{Name: stage}, []string{one})
			return err != nil
		})
		read, err = settings.Read(ctx, s.src, settings.Stage{Name: stage}, set)
	}
	if err == nil {
		err = checkSettings(read, root)
	}
	if err != nil {
		return nil, withinRoot(exported(err), root)
	}
	return read, nil
}

// assemble gives no plan for nil.
func (s *side) assemble(ctx context.Context, read *settings.Settings) (assemble.Result, error) {
	if read == nil {
		return assemble.Result{}, nil
	}
	result := assemble.Plan(ctx, read, s.options.assembly(read, !s.isBase))
	s.options.warn(result.Warnings)
	return result, withinRoot(failure(ctx, result.Diagnostics), s.options.sources.Root)
}

// pinsOf has what a resource's remote sources have resolved to.
func (s *side) pinsOf(resource string) map[lockfile.Pin]bool {
	pins := map[lockfile.Pin]bool{}
	for _, use := range s.options.sources.Fetcher.Uses() {
		if use.Resource == resource {
			pins[use.Pin] = true
		}
	}
	return pins
}

// checkStackFiles checks what is read before the stack's own fields are known.
func checkStackFiles(path string, root userfile.Root) error {
	dir := path
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		dir = filepath.Dir(path)
	}
	errs := []error{root.Check(path)}
	entries, _ := os.ReadDir(dir) // opening the stack reports the error
	for _, entry := range entries {
		if name := entry.Name(); name == lockfile.Name || slices.Contains(source.FileNames, name) {
			errs = append(errs, root.Check(filepath.Join(dir, name)))
		} else if filepath.Ext(name) == ".cue" {
			return cmp.Or(errors.Join(errs...), checkLinks(dir, root))
		}
	}
	return errors.Join(errs...)
}

// checkSettings checks the files that the top level names. The resources' own are checked as they are compiled.
func checkSettings(s *settings.Settings, root userfile.Root) error {
	paths := slices.Clone(s.Files.Own)
	for _, field := range []string{"secrets", "kinds", "policies"} {
		for _, entry := range s.Root.Get(field).Elements() {
			if entry.Is(tree.String) {
				paths = append(paths, userfile.Path(s.Stack.Dir, entry.Text))
			}
		}
	}
	for _, path := range paths {
		if err := cmp.Or(root.Check(path), checkLinks(path, root)); err != nil {
			return err
		}
	}
	return nil
}

// checkLinks is for CUE, whose loader follows links to packages and to embedded files by itself.
func checkLinks(dir string, root userfile.Root) error {
	if err := root.Check(dir); err != nil {
		return err
	}
	return filepath.WalkDir(userfile.Resolve(dir), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil // whatever reads it reports that
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			return root.Check(path)
		}
		return nil
	})
}

// withinRoot keeps an error from quoting a file outside the root, which a CUE import may have reached.
func withinRoot(err error, root userfile.Root) error {
	list, _ := errors.AsType[Errors](err)
	for _, e := range list {
		if outside := root.Check(e.Position.File); outside != nil && e.Line != "" {
			return outside
		}
	}
	return err
}
