// Package lockfile reads and writes alchemy.lock, which pins a stack's remote sources.
package lockfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alchemy/alchemy/internal/source/userfile"
)

// Name is the lock file's name. It is in the stack's folder.
const Name = "alchemy.lock"

// formatVersion is the format that this release writes.
const formatVersion = 1

// Source is a remote source as the stack asks for it, with no credentials. One of Chart, Git and URL is set.
type Source struct {
	Chart string `yaml:"chart,omitempty" json:"chart,omitempty"`
	Repo  string `yaml:"repo,omitempty" json:"repo,omitempty"`
	// Range is the chart's version as written: a range, an exact version, or empty.
	Range string `yaml:"range,omitempty" json:"range,omitempty"`

	Git string `yaml:"git,omitempty" json:"git,omitempty"`
	Ref string `yaml:"ref,omitempty" json:"ref,omitempty"`

	URL string `yaml:"url,omitempty" json:"url,omitempty"`
	// Query is a hash of the URL's query, which may select the content and may also hold a token.
	Query string `yaml:"query,omitempty" json:"query,omitempty"`
}

func (s Source) String() string {
	switch {
	case s.Chart != "":
		return strings.TrimSpace("chart "+s.Chart+" "+s.Range) + " from " + s.Repo
	case s.Git != "" && s.Ref != "":
		return s.Git + " at " + s.Ref
	}
	return s.Git + s.URL
}

// Compare orders charts first, then git repositories, then URLs.
func (s Source) Compare(other Source) int {
	key := func(s Source) []string { return []string{s.URL, s.Query, s.Git, s.Ref, s.Chart, s.Repo, s.Range} }
	return slices.Compare(key(s), key(other))
}

// Pin is what a source resolved to.
type Pin struct {
	// Version is a chart's.
	Version string `yaml:"version,omitempty"`
	// Digest is the SHA-256 of a chart's archive, or of a URL's content.
	Digest string `yaml:"digest,omitempty"`
	Commit string `yaml:"commit,omitempty"`
}

// Short names the pin for a person.
func (p Pin) Short() string {
	const digits = 12
	hash := p.Commit + p.Digest
	return cmp.Or(p.Version, hash[:min(len(hash), strings.IndexByte(hash, ':')+1+digits)])
}

// Pins holds the pin of each source.
type Pins map[Source]Pin

// File is a folder's lock file, as one of the folder's stacks sees it.
type File struct {
	path, stack string
	entries     []entry
}

type entry struct {
	Source `yaml:",inline"`
	// Stack names the stack file, unless it is the folder's default one. Several stacks may share a folder.
	Stack string `yaml:"stack,omitempty"`
	Pin   `yaml:",inline"`
}

var (
	mergeMarker = regexp.MustCompile(`(?m)^(<{7}|={7}|>{7}|\|{7})`)
	digest      = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
	commit      = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// IsCommit reports whether a git ref is a full commit hash.
func IsCommit(ref string) bool { return commit.MatchString(ref) }

// IsDigest reports whether text is sha256: and 64 hexadecimal digits.
func IsDigest(text string) bool { return digest.MatchString(text) }

// Read reads the lock file in dir, which need not exist. stack is the stack file's name, or "" for the folder's default stack.
func Read(dir, stack string) (*File, error) {
	f := &File{path: filepath.Join(dir, Name), stack: stack}
	text, err := userfile.ReadText(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	} else if err != nil {
		return nil, err
	}
	if at := mergeMarker.FindIndex(text); at != nil {
		return nil, fmt.Errorf("%s:%d: the lock file has a merge conflict: keep one side of each conflict, and then run `alchemy lock`",
			f.path, 1+bytes.Count(text[:at[0]], []byte("\n")))
	}
	if f.entries, err = parse(text); err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return f, nil
}

func parse(text []byte) ([]entry, error) {
	var file struct {
		Version int     `yaml:"version"`
		Sources []entry `yaml:"sources"`
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	switch err := decoder.Decode(&file); {
	case file.Version > formatVersion:
		return nil, fmt.Errorf("the lock file has format version %d, and this release reads up to %d: upgrade Alchemy", file.Version, formatVersion)
	case err != nil && !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("not a valid lock file: %w", err)
	case file.Version < 1:
		return nil, errors.New("not a lock file, since it has no format version: restore it, or delete it and run `alchemy lock`")
	}
	seen := map[entry]Pin{}
	for _, e := range file.Sources {
		key := entry{Source: e.Source, Stack: e.Stack}
		if !e.isComplete() {
			return nil, fmt.Errorf("the entry for %s has no valid pin: delete the entry, and run `alchemy lock`", e.Source)
		}
		if other, repeated := seen[key]; repeated && other != e.Pin {
			return nil, fmt.Errorf("%s has two different entries: delete one", e.Source)
		}
		seen[key] = e.Pin
	}
	return file.Sources, nil
}

func (e entry) isComplete() bool {
	if e.Git != "" {
		return IsCommit(e.Commit)
	}
	return IsDigest(e.Digest) && (e.URL != "" || e.Chart != "" && e.Version != "")
}

// Pins returns the stack's pins. Other stacks' entries fill the gaps, so that renaming a stack file moves no pin.
func (f *File) Pins() Pins {
	pins := Pins{}
	for _, e := range f.entries {
		if _, has := pins[e.Source]; !has || e.Stack == f.stack {
			pins[e.Source] = e.Pin
		}
	}
	return pins
}

// Write replaces the stack's entries. It creates no file for a stack that has nothing to pin.
func (f *File) Write(pins Pins) error {
	entries := slices.DeleteFunc(slices.Clone(f.entries), func(e entry) bool {
		_, err := os.Stat(filepath.Join(filepath.Dir(f.path), e.Stack))
		return e.Stack == f.stack || errors.Is(err, fs.ErrNotExist)
	})
	for source, pin := range pins {
		entries = append(entries, entry{source, f.stack, pin})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(a.Compare(b.Source), cmp.Compare(a.Stack, b.Stack)) })
	if slices.Equal(entries, f.entries) {
		return nil
	}
	text := fmt.Appendf(nil, "# Written by `alchemy lock` and `alchemy update`. Commit this file.\nversion: %d\nsources:\n", formatVersion)
	for _, e := range entries {
		item, err := yaml.Marshal([]entry{e})
		if err != nil {
			return err
		}
		// With a blank line between them, git merges changes to neighbouring entries.
		text = append(append(text, '\n'), item...)
	}
	return userfile.Write(f.path, text, 0o644)
}
