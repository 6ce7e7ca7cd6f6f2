package fetch

import "testing"

func TestCredentialsAreHidden(t *testing.T) {
	for _, c := range []struct{ address, dropped, redacted string }{
		{"https://me:p@ss@example.com/a?token=x", "https://example.com/a", "https://*******@example.com/a?*******"},
		{"https://token@example.com/a.git", "https://example.com/a.git", "https://*****@example.com/a.git"},
		{"ssh://git:pw@example.com/a", "ssh://example.com/a", "ssh://******@example.com/a"},
		{"ssh://git@example.com/a", "ssh://git@example.com/a", "ssh://git@example.com/a"},
		{"git@example.com:a/b", "git@example.com:a/b", "git@example.com:a/b"},
		{"oci://example.com/a@sha256:0", "oci://example.com/a@sha256:0", "oci://example.com/a@sha256:0"},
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
