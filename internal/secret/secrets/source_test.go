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

// file is a secrets file's name and content.
type file struct{ name, text string }

func yaml(text string) file   { return file{"s.yaml", text} }
func dotenv(text string) file { return file{".env", text} }

func planOf(t *testing.T, files ...file) *schema.Plan {
	t.Helper()
	plan := &schema.Plan{Stack: schema.Stack{Dir: t.TempDir()}}
	for _, f := range files {
		if err := os.WriteFile(filepath.Join(plan.Dir, f.name), []byte(f.text), 0o600); err != nil {
			t.Fatal(err)
		}
		opened, err := secrets.Open(plan.Dir, schema.SecretFile{Path: f.name})
		if err != nil {
			t.Fatal(err)
		}
		if kept := opened.Planned.Ciphertext; kept != "" && !strings.Contains(kept, "ENC[") {
			t.Fatalf("the plan would hold plain text: %s", kept)
		}
		plan.Secrets = append(plan.Secrets, opened.Planned)
	}
	return plan
}

func in(environment map[string]string) secrets.Options {
	return secrets.Options{Environment: func(_ context.Context, name string) (string, error) { return environment[name], nil }}
}

func sourceOf(t *testing.T, files ...file) *secrets.Source {
	t.Helper()
	return secrets.NewSource(planOf(t, files...), in(nil))
}

func get(t *testing.T, s *secrets.Source, name string) (string, error) {
	return s.Value(t.Context(), schema.Part{Kind: schema.PartSecret, Text: name})
}

func TestFormats(t *testing.T) {
	key := sopstest.NewKey(t)
	key.Use(t)
	for format, plain := range map[string]string{
		"yaml":   "# a comment\nPW: 'p= w#é'\nPEM: |-\n  a\n  b\nPIN: \"012345\"\n",
		"json":   `{"PW": "p= w#\u00e9", "PEM": "a\nb", "PIN": "012345"}` + "\n",
		"dotenv": "# a comment\n\nPW=p= w#é\nPEM=a\\nb\nexport PIN=012345\n",
	} {
		encrypted := key.Encrypt(t, format, plain)
		windows := func(text string) string {
			return "\uFEFF" + strings.ReplaceAll(strings.TrimSpace(text)+"\n", "\n", "\r\n")
		}
		for how, text := range map[string]string{"plain": plain, "encrypted": encrypted, "plain from Windows": windows(plain), "encrypted from Windows": windows(encrypted)} {
			s := sourceOf(t, file{"s." + format, text})
			for name, want := range map[string]string{"PW": "p= w#é", "PEM": "a\nb", "PIN": "012345"} {
				if got, err := get(t, s, name); got != want || err != nil {
					t.Errorf("%s, %s: %s is %q, want %q: %v", format, how, name, got, want, err)
				}
			}
		}
	}
}

// An older release told the format from the content, so its revisions may hold any name.
func TestStoredCiphertextOpensUnderAnyName(t *testing.T) {
	key := sopstest.NewKey(t)
	key.Use(t)
	plan := &schema.Plan{Secrets: []schema.SecretFile{{Path: "prod.enc", Ciphertext: key.Encrypt(t, "yaml", "A: b")}}}
	if got, err := get(t, secrets.NewSource(plan, in(nil)), "A"); got != "b" {
		t.Errorf("got %q: %v", got, err)
	}
}

func TestTheEnvironmentAndAFileMustAgree(t *testing.T) {
	// sops has no key for the first file.
	locked := sopstest.NewKey(t).Encrypt(t, "yaml", "A: locked\nLOCKED: locked\n")
	plan := planOf(t, file{"locked.yaml", locked}, yaml("A: second\nB: second\nSAME: second\n"), dotenv("B=third\nSAME=same\nOTHER=hunter1\nEMPTY=\n"))
	options := in(map[string]string{"SAME": "same", "OTHER": "hunter2", "LOCKED": "set", "EMPTY": "set", "ONLY": "set"})
	s := secrets.NewSource(plan, options)
	for name, want := range map[string]string{"A": "second", "B": "third", "SAME": "same", "LOCKED": "set", "EMPTY": "set", "ONLY": "set"} {
		if got, err := get(t, s, name); got != want {
			t.Errorf("%s is %q, want %q: %v", name, got, want, err)
		}
	}
	_, err := get(t, s, "OTHER")
	if err == nil || secrets.IsUnavailable(err) || !strings.Contains(err.Error(), "variable OTHER differs from the value in .env") || strings.Contains(err.Error(), "hunter") {
		t.Errorf("got %v", err)
	}
	options.EnvironmentWins = true
	if got, err := get(t, secrets.NewSource(plan, options), "OTHER"); got != "hunter2" {
		t.Errorf("got %q: %v", got, err)
	}
}

func TestAmbiguousFormsInAnEncryptedFile(t *testing.T) {
	key := sopstest.NewKey(t)
	key.Use(t)
	if got, err := get(t, sourceOf(t, yaml("A: 012345")), "A"); got != "012345" {
		t.Errorf("unencrypted, got %q: %v", got, err)
	}
	for _, c := range []struct {
		file
		deployed, words string
	}{
		{yaml(key.Encrypt(t, "yaml", "A: 012345")), "5349", "A is not a string"},
		{file{"s.json", key.Encrypt(t, "json", `{"A": true}`)}, "true", "A is not a string"},
		{dotenv(key.Encrypt(t, "dotenv", `A="x"`)), `"x"`, "A is in quotes"},
		{dotenv(key.Encrypt(t, "dotenv", `A='x' # y`)), `'x' # y`, "A is in quotes"},
	} {
		plan, options := planOf(t, c.file), in(nil)
		if _, err := get(t, secrets.NewSource(plan, options), "A"); err == nil || !strings.Contains(err.Error(), c.words) {
			t.Errorf("got %v, want %q", err, c.words)
		}
		options.Deployed = true
		if got, err := get(t, secrets.NewSource(plan, options), "A"); got != c.deployed {
			t.Errorf("from a revision, got %q, want %q: %v", got, c.deployed, err)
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
		"no key":         {sopstest.NewKey(t).Encrypt(t, "yaml", "A: hunter2"), "cannot decrypt s.yaml: sops has no key for it", true},
		"a wrong MAC":    {strings.Replace(good, "B_unencrypted: x", "B_unencrypted: z", 1), "cannot decrypt s.yaml: its MAC is wrong", false},
		"a bad value":    {regexp.MustCompile(`A: ENC\[AES256_GCM,data:`).ReplaceAllString(good, "${0}AAAA"), "is not valid ciphertext", false},
		"a pasted value": {regexp.MustCompile(`A: ENC.*`).ReplaceAllString(good, "A: hunter2"), "is not valid ciphertext", false},
		"no such key":    {"B: hunter2", "no file in secrets has that key", true},
		"empty":          {"A:", "it is empty in s.yaml", true},
		"a map":          {"A: {b: hunter2}", "s.yaml: A is a map or a list", false},
	} {
		_, err := get(t, sourceOf(t, yaml(c.file)), "A")
		if err == nil || !strings.Contains(err.Error(), c.words) || secrets.IsUnavailable(err) != c.unavailable || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", name, err)
		}
	}
	t.Setenv("PATH", t.TempDir())
	_, err := get(t, sourceOf(t, yaml(good)), "A")
	if why, _ := errors.AsType[*secrets.Unavailable](err); why == nil || !strings.Contains(err.Error(), "cannot decrypt s.yaml: the sops binary is not on PATH") {
		t.Errorf("with no sops: %v", err)
	}
}

func TestBadFilesAreNotQuoted(t *testing.T) {
	blob := sopstest.NewKey(t).Encrypt(t, "binary", "A=hunter2")
	for f, words := range map[file]string{
		yaml("A: *hunter2"): "in quotes", yaml(`["hunter2"]`): "must be a map", yaml("A: 1\nA: hunter2"): "line 2", yaml("A=hunter2"): "must be a map",
		yaml(blob): "as one binary value", dotenv(blob): "--input-type dotenv",
		dotenv("A=1\nhunter2"): "line 2 is not NAME=value", dotenv("A: hunter2=="): "is dotenv unless its name ends in .yaml",
		dotenv("A=1\nB='hunter2\nC=1"): "line 2 opens a quote that is never closed",
	} {
		path := filepath.Join(t.TempDir(), f.name)
		if err := os.WriteFile(path, []byte(f.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := secrets.Open("", schema.SecretFile{Path: path}); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", f.text, err)
		}
	}
}

func TestOtherFailuresOfSopsAreMasked(t *testing.T) {
	key := sopstest.NewKey(t)
	key.Use(t)
	// sops quotes the line that it cannot parse.
	_, err := get(t, sourceOf(t, dotenv("hunter2\n"+key.Encrypt(t, "dotenv", "A=b"))), "A")
	if err == nil || !strings.Contains(err.Error(), "is masked") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
	t.Setenv("SOPS_AGE_KEY", "")
	t.Setenv("SOPS_AGE_KEY_FILE", "AGE-SECRET-KEY-1HUNTER2")
	if _, err = get(t, sourceOf(t, yaml(key.Encrypt(t, "yaml", "A: b"))), "A"); !secrets.IsUnavailable(err) || strings.Contains(err.Error(), "HUNTER2") {
		t.Errorf("got %v", err)
	}
}

// sops 3.8 fails on a creation rule that does not match. Every release fails on a configuration that it cannot read.
func TestDecryptingReadsNoSopsConfiguration(t *testing.T) {
	key := sopstest.NewKey(t)
	key.Use(t)
	s := sourceOf(t, yaml(key.Encrypt(t, "yaml", "A: b")))
	t.Chdir(t.TempDir())
	if err := os.WriteFile(".sops.yaml", []byte("creation_rules: 1"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := get(t, s, "A"); got != "b" {
		t.Errorf("got %q: %v", got, err)
	}
}
