package manifest

import (
	"os"
	"path/filepath"
	"testing"
)

func write(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my fïles")
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestFolderIsReadAtAnyDepth(t *testing.T) {
	dir := write(t, map[string]string{
		"a.yaml": configMap("a"), "b/c/d.YML": "\n" + configMap("d"), "README.md": "text", "._a.yaml": "\x00", ".sops.yaml": "creation_rules: []", ".github/ci.yaml": "on: push",
		"e.json": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "e"}}`,
	})
	objects, err := Read(dir)
	if got := summary(objects); err != nil || got != "a@1 d@2 e@1" || objects[1].Source.File != filepath.Join(dir, "b", "c", "d.YML") {
		t.Errorf("got %v, %v", objects, err)
	}
}

func TestFolderErrors(t *testing.T) {
	dir := write(t, map[string]string{"bad/a.yaml": "x", "bad/b.yaml": "x"})
	_, err := Read(filepath.Join(dir, "bad"))
	wantError(t, err, "a.yaml:1")
	wantError(t, err, "b.yaml:1")
	_, err = Read(filepath.Join(dir, "absent"))
	wantError(t, err, "cannot read "+filepath.Join(dir, "absent"))
}

// link makes each name in dir a symbolic link to its target.
func link(t *testing.T, dir string, links map[string]string) {
	t.Helper()
	for name, target := range links {
		if err := os.Symlink(filepath.FromSlash(target), filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLinksInAFolder(t *testing.T) {
	for name, c := range map[string]struct {
		links      map[string]string
		want, diag string
	}{
		"to a folder":            {links: map[string]string{"set/sub": "../shared"}, want: "a@1 b@1 c@1"},
		"to a folder, as a file": {links: map[string]string{"set/sub.yaml": "../shared/deep"}, want: "a@1 c@1"},
		"to a file":              {links: map[string]string{"set/b.yaml": "../shared/b.yaml"}, want: "a@1 b@1"},
		"to a link":              {links: map[string]string{"set/sub": "../hop", "hop": "shared/deep"}, want: "a@1 c@1"},
		"twice to one folder":    {links: map[string]string{"set/x": "../shared", "set/y": "../shared"}, want: "a@1 b@1 c@1"},
		"to its own folder":      {links: map[string]string{"set/again": "."}, want: "a@1"},
		"there and back":         {links: map[string]string{"set/sub": "../shared", "shared/deep/back": "../../set"}, want: "a@1 b@1 c@1"},
		"an editor's lock":       {links: map[string]string{"set/.#a.yaml": "someone@host.1"}, want: "a@1"},

		"to a missing folder":        {links: map[string]string{"set/sub": "../gone"}, diag: "sub is a link to something that does not exist"},
		"to a missing file":          {links: map[string]string{"set/b.yaml": "gone.yaml"}, diag: "b.yaml is a link to something that does not exist"},
		"to a missing kustomization": {links: map[string]string{"set/kustomization.yaml": "gone.yaml"}, diag: "kustomization.yaml is a link to something that does not exist"},
		"to itself":                  {links: map[string]string{"set/sub": "sub"}, diag: "cannot read"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := write(t, map[string]string{"set/a.yaml": configMap("a"), "shared/b.yaml": configMap("b"), "shared/deep/c.yaml": configMap("c")})
			link(t, dir, c.links)
			objects, err := Read(filepath.Join(dir, "set"))
			if c.diag != "" {
				wantError(t, err, c.diag)
			} else if got := summary(objects); err != nil || got != c.want {
				t.Errorf("got %s, %v; want %s", got, err, c.want)
			}
		})
	}
}
