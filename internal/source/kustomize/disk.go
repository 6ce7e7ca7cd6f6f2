package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// disk is the file system that kustomize sees. Its paths are virtual: see mount.
type disk struct {
	edit              func(name string, data []byte, documents []manifest.Document) (bool, error)
	refusesCiphertext bool

	// mu guards what the first pass adds.
	mu     sync.Mutex
	mounts []*mount
	added  map[string]addedEntry
	// generatorInputs has the files that a generator takes as they are.
	generatorInputs map[string]bool

	// kustomizations are in the order in which kustomize reads them. One file may be there several times, with different content.
	kustomizations []*kustomization
	// refusal is kept because kustomize drops or rewords the errors of a read.
	refusal error
	// syntaxError is that of the file read last. It counts only if the build then fails, since the file may be a generator's data.
	syntaxError error
}

// addedEntry is a file or a folder that is not on the real disk.
type addedEntry struct {
	// name is for messages.
	name string
	// A file has content, and a folder has the virtual path that it links to.
	content func() ([]byte, error)
	link    string
}

func newDisk(edit func(string, []byte, []manifest.Document) (bool, error)) *disk {
	return &disk{edit: edit, added: map[string]addedEntry{}, generatorInputs: map[string]bool{}}
}

// mount returns the one mount of a root.
func (d *disk) mount(root, shared userfile.Root) *mount {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := slices.IndexFunc(d.mounts, func(m *mount) bool { return m.root == root }); i >= 0 {
		return d.mounts[i]
	}
	d.mounts = append(d.mounts, newMount(root, shared))
	return d.mounts[len(d.mounts)-1]
}

func (d *disk) add(virtual string, entry addedEntry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.added[virtual] = entry
}

func (d *disk) addGeneratorInput(virtual string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.generatorInputs[virtual] = true
}

func (d *disk) locate(virtual string) (*mount, string, error) {
	for _, m := range d.mounts {
		if path, ok := m.actual(virtual); ok {
			return m, path, nil
		}
	}
	return nil, "", fmt.Errorf("%s is an absolute path, or is outside the repository, so it is not read", virtual)
}

// CleanedAbs splits a path, with its links followed, into a folder and a file's name.
func (d *disk) CleanedAbs(virtual string) (filesys.ConfirmedDir, string, error) {
	if link := d.added[virtual].link; link != "" {
		return filesys.ConfirmedDir(link), "", nil
	}
	m, path, err := d.locate(virtual)
	if err != nil {
		return "", "", err
	}
	dir, file, err := filesys.MakeFsOnDisk().CleanedAbs(path)
	return filesys.ConfirmedDir(m.virtual(dir.String())), file, err
}

// ReadFile also serves the kustomizations as the first pass rewrote them.
func (d *disk) ReadFile(virtual string) ([]byte, error) {
	if d.refusal != nil {
		return nil, d.refusal
	}
	if i := slices.IndexFunc(d.kustomizations, func(k *kustomization) bool { return k.path == virtual && !k.isRead }); i >= 0 {
		d.kustomizations[i].isRead, d.syntaxError = true, nil
		return d.kustomizations[i].text, nil
	}
	name, data, err := d.read(virtual)
	if err != nil {
		return nil, err
	}
	data, d.refusal = d.inspect(virtual, name, data)
	return data, d.refusal
}

func (d *disk) read(virtual string) (name string, data []byte, err error) {
	if entry := d.added[virtual]; entry.content != nil {
		data, d.refusal = entry.content()
		return entry.name, data, d.refusal
	}
	m, path, err := d.locate(virtual)
	if err != nil {
		d.refusal = err
		return "", nil, err
	}
	if d.refusal = m.check(path); d.refusal != nil {
		// Kustomize tries each folder as a file first.
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			d.refusal = nil
		}
		return "", nil, errors.New("it is a folder")
	}
	if data, err = userfile.Read(path); errors.Is(err, userfile.ErrLimit) {
		d.refusal = err
	}
	return m.root.Name(path), data, err
}

// inspect checks a file against the limits, and returns what kustomize gets of it.
func (d *disk) inspect(virtual, name string, data []byte) ([]byte, error) {
	documents, err := manifest.ObjectDocuments(name, data)
	if errors.Is(err, userfile.ErrLimit) {
		return nil, err
	}
	if d.syntaxError = nil; userfile.IsYAMLOrJSON(name) {
		d.syntaxError = err
	}
	if manifest.IsKustomization(virtual) && !d.generatorInputs[virtual] {
		return nil, &manifest.Error{Position: schema.Position{File: name}, Err: errors.New("a folder may have only one kustomization, which is named by its folder")}
	}
	for _, document := range documents {
		if body, _ := document.Value.(map[string]any); body["apiVersion"] == "builtin" {
			if err := checkPlugin(body); err != nil {
				return nil, &manifest.Error{Position: document.Source, Err: err}
			}
			for _, input := range pluginInputs(body) {
				d.generatorInputs[filepath.Join(filepath.Dir(virtual), input)] = true
			}
		}
	}
	switch {
	case d.generatorInputs[virtual] && d.refusesCiphertext && sops.HasCiphertext(data):
		return nil, fmt.Errorf("%s is encrypted, and this generator would send its ciphertext: "+
			"use it in a kustomization's secretGenerator, or set decrypt: false if the application decrypts it", name)
	case d.edit != nil && err == nil && !d.generatorInputs[virtual]:
		if changed, err := d.edit(name, data, documents); changed || err != nil {
			edited, encodeErr := encode(documents)
			return edited, errors.Join(err, encodeErr)
		}
	}
	if userfile.IsYAMLOrJSON(name) {
		return userfile.Decode(data)
	}
	return data, nil
}

func encode(documents []manifest.Document) ([]byte, error) {
	var stream bytes.Buffer
	for _, document := range documents {
		text, err := object.Marshal(document.Value)
		if err != nil {
			return nil, err
		}
		stream.WriteString("---\n")
		stream.Write(append(text, '\n'))
	}
	return stream.Bytes(), nil
}

// withRealNames rewrites the virtual paths in one of kustomize's messages.
func (d *disk) withRealNames(message string) string {
	var pairs []string
	for virtual, entry := range d.added {
		pairs = append(pairs, virtual, entry.name, filepath.Base(virtual), entry.name)
	}
	for _, m := range d.mounts {
		if m.root.Remote != "" {
			pairs = append(pairs, m.virtual(m.root.Dir), m.root.Remote+"/", m.root.Dir, m.root.Remote+"/")
		}
		pairs = append(pairs, separator+m.name, "")
	}
	return strings.NewReplacer(pairs...).Replace(message)
}
