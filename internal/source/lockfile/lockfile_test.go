package lockfile

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var (
	tool     = Source{Git: "git@example.com:team/tool.git", Ref: "main"}
	version1 = Pins{
		{Chart: "postgres", Repo: "https://charts.example.com", Range: "^1.10"}: {Version: "1.10", Digest: "sha256:" + strings.Repeat("a", 64)},
		tool: {Commit: strings.Repeat("b", 40)},
		{URL: "https://example.com/install.yaml", Query: "sha256:0123456789ab"}: {Digest: "sha256:" + strings.Repeat("c", 64)},
	}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, dir, stack string, pins Pins) {
	t.Helper()
	if err := must(Read(dir, stack)).Write(pins); err != nil {
		t.Fatal(err)
	}
}

func TestFormatVersion1(t *testing.T) {
	if got := must(Read("testdata", "")).Pins(); !maps.Equal(got, version1) {
		t.Errorf("read %v", got)
	}
	dir := t.TempDir()
	write(t, dir, "", version1)
	if got := string(must(os.ReadFile(filepath.Join(dir, Name)))); got != string(must(os.ReadFile(filepath.Join("testdata", Name)))) {
		t.Errorf("wrote\n%s", got)
	}
}

func TestStacksInOneFolderKeepTheirOwnPins(t *testing.T) {
	dir, other := t.TempDir(), Pins{tool: {Commit: strings.Repeat("d", 40)}}
	must(os.Create(filepath.Join(dir, "other.yaml"))).Close()
	write(t, dir, "", version1)
	write(t, dir, "other.yaml", other)
	write(t, dir, "", version1)
	if own, others := must(Read(dir, "")).Pins(), must(Read(dir, "other.yaml")).Pins(); !maps.Equal(own, version1) || others[tool] != other[tool] {
		t.Errorf("got %v and %v", own, others)
	}
}

func TestInvalidFiles(t *testing.T) {
	entry := "- {git: a, commit: " + strings.Repeat("b", 40) + "}\n"
	for text, want := range map[string]string{
		"version: 1\nsources:\n<<<<<<< HEAD\n": "alchemy.lock:3: the lock file has a merge conflict",
		"version: 1\n\tsources: []":            "found a tab character",
		"version: 2\nnew: true":                "upgrade Alchemy",
		"":                                     "not a lock file",
		"version: 1\nsources: [{git: a, comit: b}]":                            "field comit not found",
		"version: 1\nsources: [{git: a, commit: ../../x}]":                     "has no valid pin",
		"version: 1\nsources: [{url: a, digest: sha256:1}]":                    "has no valid pin",
		"version: 1\nsources:\n" + entry + strings.ReplaceAll(entry, "b", "d"): "two different entries",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, Name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(dir, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
