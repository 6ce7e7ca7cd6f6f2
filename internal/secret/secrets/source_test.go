package secrets_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/internal/secret/secrets"
	"github.com/alchemy/alchemy/internal/secret/sops/sopstest"
	"github.com/alchemy/alchemy/schema"
)

// sourceOf saves the files under names that say nothing of their formats.
func sourceOf(t *testing.T, environment map[string]string, files ...string) *secrets.Source {
	t.Helper()
	plan := &schema.Plan{Stack: schema.Stack{Dir: t.TempDir()}}
	for n, text := range files {
		name := "file" + string(rune('1'+n))
		if err := os.WriteFile(filepath.Join(plan.Dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := secrets.Open(plan.Dir, schema.SecretFile{Path: name})
		if err != nil {
			t.Fatal(err)
		}
		if kept := file.Planned.Ciphertext; kept != "" && !strings.Contains(kept, "ENC[") {
			t.Fatalf("the plan would hold plain text: %s", kept)
		}
		plan.Secrets = append(plan.Secrets, file.Planned)
	}
	return secrets.NewSource(plan, func(_ context.Context, name string) (string, error) { return environment[name], nil })
}

func get(t *testing.T, s *secrets.Source, name string) (value, warning string, err error) {
	return s.Value(t.Context(), schema.Part{Kind: schema.PartSecret, Text: name})
}

func TestFormats(t *testing.T) {
	key := sopstest.NewKey(t)
	key.Use(t)
	for format, plain := range map[string]string{
		"yaml":   "# a comment\nPW: 'p=\"w #é'\nPEM: |-\n  a\n  b\nPIN: \"012345\"\n",
		"json":   `{"PW": "p=\"w #\u00e9", "PEM": "a\nb", "PIN": "012345"}` + "\n",
		"dotenv": "# a comment\n\nPW=p=\"w #é\nPEM=a\\nb\nexport PIN=012345\n",
	} {
		encrypted := key.Encrypt(t, format, plain)
		windows := func(text string) string {
			return "\uFEFF" + strings.ReplaceAll(strings.TrimSpace(text)+"\n", "\n", "\r\n")
		}
		for how, text := range map[string]string{"plain": plain, "encrypted": encrypted, "plain from Windows": windows(plain), "encrypted from Windows": windows(encrypted)} {
			s := sourceOf(t, nil, text)
			for name, want := range map[string]string{"PW": `p="w #é`, "PEM": "a\nb", "PIN": "012345"} {
				if got, warning, err := get(t, s, name); got != want || warning != "" || err != nil {
					t.Errorf("%s, %s: %s is %q, want %q: %s %v", format, how, name, got, want, warning, err)
				}
			}
		}
	}
}

func TestWhoWins(t *testing.T) {
	// Nothing needs the first file, so its key is not needed either.
	locked := sopstest.NewKey(t).Encrypt(t, "yaml", "A: locked\n")
	s := sourceOf(t, map[string]string{"C": "environment"}, locked, "A: second\nB: second\nC: second\n", "B=third\nC=third\n")
	for name, want := range map[string]string{"A": "second", "B": "third", "C": "environment"} {
		if got, _, err := get(t, s, name); got != want {
			t.Errorf("%s is %q, want %q: %v", name, got, want, err)
		}
	}
}

func TestValuesThatAreNotStrings(t *testing.T) {
	key := sopstest.NewKey(t)
	key.Use(t)
	for _, c := range []struct{ file, value, warning string }{
		{"A: 012345", "012345", ""},
		{key.Encrypt(t, "yaml", "A: 012345"), "5349", ""},
		{key.Encrypt(t, "json", `{"A": true}`), "true", ""},
		{key.Encrypt(t, "dotenv", `A="x"`), `"x"`, "the quotes around A"},
	} {
		if value, warning, err := get(t, sourceOf(t, nil, c.file), "A"); value != c.value || !strings.Contains(warning, c.warning) {
			t.Errorf("got %q and %q, want %q and %q: %v", value, warning, c.value, c.warning, err)
		}
	}
}

func TestFailures(t *testing.T) {
	key := sopstest.NewKey(t)
	key.Use(t)
	good := key.Encrypt(t, "yaml", "A: hunter2\nB_unencrypted: x\n")
	for name, c := range map[string]struct {
		file, words string
		unavailable bool
	}{
		"no key":      {sopstest.NewKey(t).Encrypt(t, "yaml", "A: hunter2"), "cannot decrypt file1: sops has no key for it", true},
		"a wrong MAC": {strings.Replace(good, "B_unencrypted: x", "B_unencrypted: z", 1), "cannot decrypt file1: its MAC is wrong", false},
		"a bad value": {regexp.MustCompile(`A: ENC\[AES256_GCM,data:`).ReplaceAllString(good, "${0}AAAA"), "cannot decrypt file1: sops:", false},
		"no such key": {"B: hunter2", "no file in secrets has that key", true},
		"empty":       {"A:", "it is empty in file1", true},
		"a map":       {"A: {b: hunter2}", "file1: A is a map or a list", false},
	} {
		_, _, err := get(t, sourceOf(t, nil, c.file), "A")
		if err == nil || !strings.Contains(err.Error(), c.words) || secrets.IsUnavailable(err) != c.unavailable || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", name, err)
		}
	}
	t.Setenv("PATH", t.TempDir())
	_, _, err := get(t, sourceOf(t, nil, good), "A")
	if why, _ := errors.AsType[*secrets.Unavailable](err); why == nil || !strings.Contains(err.Error(), "cannot decrypt file1: the sops program is not on PATH") {
		t.Errorf("with no sops: %v", err)
	}
}

func TestBadFilesAreNotQuoted(t *testing.T) {
	blob := sopstest.NewKey(t).Encrypt(t, "binary", "A=hunter2")
	for text, words := range map[string]string{
		"A: *hunter2": "in quotes", "hunter2": "line 1", "A=1\nhunter2": "line 2 is not NAME=value",
		`["hunter2"]`: "must be a map", "A: 1\nA: hunter2": "line 2", blob: "as one binary value",
	} {
		path := filepath.Join(t.TempDir(), ".env.prod")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := secrets.Open("", schema.SecretFile{Path: path}); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
