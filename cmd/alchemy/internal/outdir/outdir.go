// Package outdir keeps a folder with one file for each of a stage's objects, and a kustomization that lists them.
//
// It owns a file only if the file starts with its header, and removes one only if its own kustomization listed it too.
package outdir

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

const (
	header    = "# Written by `alchemy build --out`. Do not edit."
	indexName = "kustomization.yaml"
)

// Folder is the changes to make to one folder.
type Folder struct {
	dir string
	// files are those whose content changes.
	files map[string][]byte
	stale []string
	// index is nil if the whole folder is no longer needed.
	index   []byte
	objects int
}

// entry is a line of the kustomization.
type entry struct{ file, resource string }

// index is what an earlier run wrote in the kustomization.
type index struct {
	stack, stage string
	entries      []entry
}

var (
	ownerLine = regexp.MustCompile(`(?m)^# stack (\S+), stage (\S+)\r?$`)
	entryLine = regexp.MustCompile(`(?m)^- ([a-z0-9][\w.-]*\.yaml) # (\S+)\r?$`)
)

// readOwn returns nil for a file that does not exist, and fails for one that this package did not write.
func readOwn(path string) ([]byte, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() {
		if data, err := os.ReadFile(path); err != nil || bytes.HasPrefix(data, []byte(header)) {
			return data, err
		}
	}
	return nil, fmt.Errorf("%s was not written by `alchemy build --out`, so it is not overwritten: move it, or use another folder", path)
}

func readIndex(dir string) (earlier index, err error) {
	text, err := readOwn(filepath.Join(dir, indexName))
	if owner := ownerLine.FindSubmatch(text); owner != nil {
		earlier.stack, earlier.stage = string(owner[1]), string(owner[2])
	}
	for _, line := range entryLine.FindAllSubmatch(text, -1) {
		earlier.entries = append(earlier.entries, entry{string(line[1]), string(line[2])})
	}
	return earlier, err
}

// Prepare works out the changes, and writes nothing. The files of resources that --only leaves out stay as they are.
func Prepare(dir string, exported *compiler.Exported) (*Folder, error) {
	earlier, err := readIndex(dir)
	if err != nil {
		return nil, err
	}
	switch reader := readThrough(dir, exported.ManifestFolders); {
	case earlier.stack != "" && earlier.stack != exported.Name:
		return nil, fmt.Errorf("%s holds the objects of the stack %s: use another folder, or empty this one", dir, earlier.stack)
	case earlier.stack != "" && earlier.stage != exported.Stage:
		return nil, fmt.Errorf("%s holds the objects of the stage %s, not of %s: give --stage %[2]s, use another folder, or empty this one", dir, earlier.stage, exported.Stage)
	case reader != "":
		return nil, fmt.Errorf("the stack takes every manifest in %s, so it would read back what is written to %s: use a folder outside it", reader, dir)
	}
	f, wasListed, isListed := &Folder{dir: dir, files: map[string][]byte{}}, map[string]bool{}, map[string]bool{}
	for _, e := range earlier.entries {
		wasListed[e.file] = true
	}
	f.index = fmt.Appendf(nil, "%s\n# stack %s, stage %s\napiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nsortOptions:\n  order: fifo\nresources:",
		header, exported.Name, exported.Stage)
	list := func(e entry) {
		f.index, isListed[e.file] = fmt.Appendf(f.index, "\n- %s # %s", e.file, e.resource), true
	}
	for _, o := range exported.Objects {
		name := fileName(o)
		if o.Body != nil {
			if err := f.add(name, o.Body); err != nil {
				return nil, err
			}
		}
		if !isListed[name] && (o.Body != nil || wasListed[name]) {
			list(entry{name, o.Resource})
		}
	}
	for _, e := range earlier.entries {
		switch {
		case isListed[e.file]:
		case exported.Selected != nil && !exported.Selected[e.resource]:
			list(e)
		default:
			f.stale = append(f.stale, e.file)
		}
	}
	if f.objects = len(isListed); f.objects == 0 {
		f.index = append(f.index, " []"...)
	}
	f.index = append(f.index, '\n')
	return f, nil
}

// readThrough is the folder of manifests that dir is, or would be, a part of. It is "" if there is none.
func readThrough(dir string, listed []string) string {
	start := userfile.Resolve(dir)
	for dir = start; !slices.Contains(listed, dir); dir = filepath.Dir(dir) {
		// A folder above that exists, and was not listed, is hidden or is behind a kustomization.
		if _, err := os.Stat(dir); err == nil && dir != start || strings.HasPrefix(filepath.Base(dir), ".") || dir == filepath.Dir(dir) {
			return ""
		}
	}
	return dir
}

func (f *Folder) add(name string, body map[string]any) error {
	text, err := ui.ObjectYAML(body)
	if err != nil {
		return err
	}
	text = append([]byte(header+"\n"), text...)
	existing, err := readOwn(filepath.Join(f.dir, name))
	if !bytes.Equal(existing, text) {
		f.files[name] = text
	}
	return err
}

var notInFileName = regexp.MustCompile(`[^a-z0-9.-]`)

// fileName is [NAMESPACE_]KIND[.GROUP]_NAME.yaml. A name that some file system would refuse or confuse gets a hash.
func fileName(o compiler.ExportedObject) string {
	const longest = 120
	parts := slices.DeleteFunc([]string{o.Namespace, strings.TrimSuffix(strings.ToLower(o.Kind)+"."+o.Group, "."), o.Name}, func(s string) bool { return s == "" })
	exact := strings.Join(parts, "_")
	for i, part := range parts {
		parts[i] = notInFileName.ReplaceAllString(strings.ToLower(part), "-")
	}
	name := strings.TrimLeft(strings.Join(parts, "_"), ".-_")
	if name != exact || len(name) > longest {
		name = fmt.Sprintf("%s_%.4x", name[:min(len(name), longest)], sha256.Sum256([]byte(exact)))
	}
	return name + ".yaml"
}

// RemovedStages finds the subfolders that an earlier run wrote for stages which the stack no longer has.
func RemovedStages(out, stack string, isRemoved func(stage string) bool) (folders []*Folder) {
	entries, _ := os.ReadDir(out) // a new folder has none
	for _, sub := range entries {
		dir := filepath.Join(out, sub.Name())
		if earlier, err := readIndex(dir); err == nil && sub.IsDir() && earlier.stack == stack && earlier.stage == sub.Name() && isRemoved(earlier.stage) {
			folder := &Folder{dir: dir}
			for _, e := range earlier.entries {
				folder.stale = append(folder.stale, e.file)
			}
			folder.stale = append(folder.stale, indexName)
			folders = append(folders, folder)
		}
	}
	return folders
}

// Write makes the changes, and sums them up. The kustomization is last, so that an interrupted run still knows what to remove.
func (f *Folder) Write() (summary string, err error) {
	if err := os.MkdirAll(f.dir, 0o755); err != nil {
		return "", err
	}
	for name, text := range f.files {
		if err := userfile.Write(filepath.Join(f.dir, name), text, 0o644); err != nil {
			return "", err
		}
	}
	removed := 0
	for _, name := range f.stale {
		if own, _ := readOwn(filepath.Join(f.dir, name)); own != nil {
			if err := os.Remove(filepath.Join(f.dir, name)); err != nil {
				return "", err
			}
			removed++
		}
	}
	if f.index == nil {
		_ = os.Remove(f.dir) // it stays if it has other files
	} else if existing, _ := readOwn(filepath.Join(f.dir, indexName)); !bytes.Equal(existing, f.index) {
		err = userfile.Write(filepath.Join(f.dir, indexName), f.index, 0o644)
	}
	return fmt.Sprintf("%s: %d listed, %d written, %d removed", f.dir, f.objects, len(f.files), removed), err
}
