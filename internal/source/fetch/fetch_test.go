package fetch

import (
	"os"
	"testing"
	"time"
)

func TestCredentialsAreHidden(t *testing.T) {
	for _, c := range []struct{ address, dropped, redacted string }{
		{"https://me:p@ss@example.com/a?token=x", "https://example.com/a", "https://*******@example.com/a?*******"},
		{"https://token@example.com/a.git", "https://example.com/a.git", "https://*****@example.com/a.git"},
		{"ssh://git:pw@example.com/a", "ssh://example.com/a", "ssh://******@example.com/a"},
		{"ssh://git@example.com/a", "ssh://git@example.com/a", "ssh://git@example.com/a"},
		{"git@example.com:a/b", "git@example.com:a/b", "git@example.com:a/b"},
		{"oci://example.com/a@sha256:0", "oci://example.com/a@sha256:0", "oci://example.com/a@sha256:0"},
		{"https://me:a/b+c@example.com/a", "https://example.com/a", "https://********@example.com/a"},
		{"https://me:1a?b@example.com/a", "https://example.com/a", "https://*******@example.com/a"},
		{"oci://me:/b@example.com/a@sha256:0", "oci://example.com/a@sha256:0", "oci://*****@example.com/a@sha256:0"},
		{"oci://example.com:5000/a@sha256:0", "oci://example.com:5000/a@sha256:0", "oci://example.com:5000/a@sha256:0"},
		{"oci://[::1]:5000/a@sha256:0", "oci://[::1]:5000/a@sha256:0", "oci://[::1]:5000/a@sha256:0"},
		{"postgres://me:${secret.A}@db", "postgres://db", "postgres://me:${secret.A}@db"},
	} {
		if dropped, redacted := WithoutCredentials(c.address), Redact(c.address); dropped != c.dropped || redacted != c.redacted {
			t.Errorf("%s: got %s and %s", c.address, dropped, redacted)
		}
	}
}

func TestNewerTag(t *testing.T) {
	all := refs{"refs/heads/v9.0.0": "c"}
	for _, tag := range []string{"v1.9", "v1.10", "v2", "v2.0.0", "v3.0.0-rc.1", "20240101", "1.0", "app-v1.0.0", "app-v5.0.0", "stable"} {
		all[tagPrefix+tag] = "c"
	}
	for tag, want := range map[string]string{"v1.9": "v2.0.0", "v2.0.0": "", "v3.0.0-rc.1": "", "1.0": "", "app-v1.0.0": "app-v5.0.0", "stable": ""} {
		if got := all.newerTag(tag); got != want {
			t.Errorf("%s: got %q, want %q", tag, got, want)
		}
	}
}

func TestReveals(t *testing.T) {
	use := Use{address: "https://me:x-hunter2@example.com/v1/a.yaml?key=abc"}
	for text, want := range map[string]bool{"hunter2": true, "abc": true, use.address: true, "v1": false, "2": false, "name": false, "": false} {
		if got := use.Reveals(text); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestOnlyAbandonedWorkFoldersAreRemoved(t *testing.T) {
	c := &cache{dir: t.TempDir()}
	stays := map[string]bool{partial + "old": false, partial + "new": true, "commit": true}
	for name := range stays {
		if err := os.MkdirAll(c.path("git", name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{partial + "old", "commit"} {
		if err := os.Chtimes(c.path("git", name), time.Time{}, time.Now().Add(-48*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := c.workFolder(); err != nil {
		t.Fatal(err)
	}
	for name, want := range stays {
		if _, err := os.Stat(c.path("git", name)); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}
