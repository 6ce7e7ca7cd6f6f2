package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/internal/source/fetch"
	"github.com/alchemy/alchemy/internal/source/lockfile"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// opener reads what is at a path as a stack. values are a plain chart's values files.
type opener func(path string, values []string) (*source.Source, error)

var errValuesNeedChart = errors.New("--values is for a chart that -f names, with no stack file")

// opener takes the paths of one thing in each revision. It is plain unless one of them is a stack.
func (o Options) opener(paths ...string) (open opener, isPlain bool) {
	if !o.Plain || slices.ContainsFunc(paths, isStack) {
		return func(path string, values []string) (*source.Source, error) {
			if len(values) > 0 {
				return nil, errValuesNeedChart
			}
			return source.Open(path)
		}, false
	}
	absolute, _ := filepath.Abs(paths[0]) // only the name depends on it
	return func(path string, values []string) (*source.Source, error) {
		return openPlain(plainName(absolute), path, values)
	}, true
}

func isStack(path string) bool {
	info, err := os.Stat(path)
	name := filepath.Base(path)
	switch {
	case err != nil || name == "Chart.yaml" || manifest.IsKustomization(path) || filepath.Ext(path) == ".tgz":
		return false
	case info.IsDir():
		entries, _ := os.ReadDir(path) // opening it reports the error
		return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
			return slices.Contains(source.FileNames, e.Name()) || filepath.Ext(e.Name()) == ".cue"
		})
	case !info.Mode().IsRegular() || !userfile.IsYAMLOrJSON(path):
		return true
	}
	data, _ := userfile.Read(path)
	documents, _ := manifest.Documents(path, data)
	return !slices.ContainsFunc(documents, func(d manifest.Document) bool {
		body, _ := d.Value.(map[string]any)
		return body["apiVersion"] != nil && body["kind"] != nil
	})
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// plainName is valid as a stack's name, a resource's id and a release's name.
func plainName(path string) string {
	if filepath.Base(path) == "Chart.yaml" || manifest.IsKustomization(path) {
		path = filepath.Dir(path)
	}
	name := strings.ToLower(filepath.Base(path))
	if userfile.IsYAMLOrJSON(name) || filepath.Ext(name) == ".tgz" {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	name = strings.TrimLeft(notInName.ReplaceAllString(name, "-"), "-0123456789")
	if name = strings.TrimRight(name[:min(len(name), 40)], "-"); slices.Contains([]string{"", "params", "secret", "stack", "resources"}, name) {
		return "app"
	}
	return name
}

// openPlain makes a stack of one resource.
func openPlain(name, path string, values []string) (*source.Source, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%w at %s: no such file or folder", ErrNoStack, path)
	}
	dir, target := path, "."
	if !info.IsDir() {
		dir, target = filepath.Dir(path), "./"+filepath.Base(path)
	}
	at := schema.Position{File: path}
	text := func(text string) *tree.Node { return tree.NewString(at, text) }
	field := func(name string, value *tree.Node) tree.Field { return tree.Field{Key: text(name), Value: value} }
	fields := []tree.Field{field("kind", text("ManifestSet")), field("path", text(target))}
	_, err = os.Stat(filepath.Join(dir, target, "Chart.yaml"))
	switch isChart := err == nil || target == "./Chart.yaml" || filepath.Ext(target) == ".tgz"; {
	case isChart:
		var files []*tree.Node
		for _, file := range values {
			fromDir, err := filepath.Rel(dir, file)
			if err != nil {
				fromDir, _ = filepath.Abs(file) // reading it reports the error
			}
			files = append(files, text(fromDir))
		}
		fields = []tree.Field{field("kind", text("HelmChart")), field("chart", text(strings.TrimSuffix(target, "Chart.yaml"))), field("valuesFiles", tree.NewList(at, files))}
	case len(values) > 0:
		return nil, errValuesNeedChart
	case info.IsDir() && !hasManifests(dir):
		return source.Open(path) // its error says that there is no stack
	}
	resources := tree.NewMap(at, []tree.Field{field(name, tree.NewMap(at, fields))})
	return source.Of(dir, usercue.Data{Root: tree.NewMap(at, []tree.Field{field("name", text(name)), field("resources", resources)})}), nil
}

func hasManifests(dir string) (found bool) {
	_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error {
		if found = userfile.IsYAMLOrJSON(path) || manifest.IsKustomization(path); found {
			return filepath.SkipAll
		}
		return nil
	})
	return found
}

// unpinnedNotes names the sources that could change, and were resolved for this run only.
func unpinnedNotes(uses []fetch.Use, pins lockfile.Pins) (notes []string) {
	for _, use := range uses {
		if _, isPinned := pins[use.Source]; !isPinned && !use.Exact && use.Err == nil {
			notes = append(notes, fmt.Sprintf("%s is not pinned, and resolved to %s", use.Source, use.Pin.Short()))
		}
	}
	slices.SortFunc(notes, cmp.Compare)
	return slices.Compact(notes)
}
