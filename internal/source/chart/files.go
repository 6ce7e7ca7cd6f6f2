package chart

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/ignore"

	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

func readArchiveFile(name string, b *budget) (*bundle, error) {
	archive, err := userfile.Read(name)
	if err != nil {
		return nil, err
	}
	return readArchive(archive, b)
}

// readArchive unpacks into memory, so no name in an archive ever becomes a path on the disk.
func readArchive(archive []byte, b *budget) (*bundle, error) {
	unpacked, err := loader.LoadArchiveFiles(bytes.NewReader(archive))
	if err != nil {
		return nil, fmt.Errorf("not a valid chart archive: %w", err)
	}
	files := make([]schema.File, len(unpacked))
	for i, file := range unpacked {
		if err := b.spend(file.Name, file.Data); err != nil {
			return nil, err
		}
		files[i] = schema.File{Name: file.Name, Data: file.Data}
	}
	return newBundle(files)
}

// checkArchive also reads on to the gzip checksum, which Helm's reader stops short of.
func checkArchive(archive []byte) error {
	if _, err := readArchive(archive, new(budget)); err != nil {
		return err
	}
	content, err := gzip.NewReader(bytes.NewReader(archive))
	if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(content, 2*loader.MaxDecompressedChartSize))
	}
	if err != nil {
		return fmt.Errorf("the archive is damaged: %w", err)
	}
	return nil
}

// readFolder takes the files that Helm would. Helm's own loader would parse
// the values as well, and has no guard against a link to a parent folder.
func readFolder(dir string, root userfile.Root, b *budget) (*bundle, error) {
	if _, err := os.Stat(filepath.Join(dir, chartutil.ChartfileName)); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the folder has no Chart.yaml")
	}
	if err := root.Check(filepath.Join(dir, ignore.HelmIgnore)); err != nil {
		return nil, err
	}
	text, err := userfile.Read(filepath.Join(dir, ignore.HelmIgnore))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules, err := ignore.Parse(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	f := folder{dir: dir, root: root, rules: rules, budget: b}
	if err := f.visit(".", nil); err != nil {
		return nil, err
	}
	return newBundle(f.files)
}

type folder struct {
	dir    string
	root   userfile.Root
	rules  *ignore.Rules
	files  []schema.File
	budget *budget
}

func (f *folder) visit(name string, parents []fs.FileInfo) error {
	full := filepath.Join(f.dir, filepath.FromSlash(name))
	info, err := os.Stat(full)
	if err != nil {
		// An editor's lock file is a link that leads nowhere.
		if link, linkErr := os.Lstat(full); linkErr == nil && f.rules.Ignore(name, link) {
			return nil
		}
		return err
	}
	// A chart at the top of a repository has .git among its files, which a bounded read leaves out.
	if f.rules.Ignore(name, info) || f.root.Dir != "" && path.Base(name) == ".git" {
		return nil
	}
	if err := f.root.Check(full); err != nil {
		return err
	}
	switch {
	case info.IsDir():
		return f.visitFolder(name, full, info, parents)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file: list it in .helmignore", name)
	case info.Size() > loader.MaxDecompressedFileSize:
		return fmt.Errorf("%s is past Helm's limit of %d MiB for a chart's file: list it in .helmignore", name, loader.MaxDecompressedFileSize>>20)
	}
	data, err := os.ReadFile(full)
	f.files = append(f.files, schema.File{Name: name, Data: bytes.TrimPrefix(data, []byte("\uFEFF"))})
	return cmp.Or(err, f.budget.spend(name, data))
}

func (f *folder) visitFolder(name, full string, info fs.FileInfo, parents []fs.FileInfo) error {
	if slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }) {
		return fmt.Errorf("%s is a link to a folder that holds it", name)
	}
	entries, err := os.ReadDir(full)
	if err = cmp.Or(err, f.budget.spend(name, nil)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := f.visit(path.Join(name, entry.Name()), append(parents, info)); err != nil {
			return err
		}
	}
	return nil
}
