package passwords

import "testing"

func TestSameText(t *testing.T) {
	const block = "-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----"
	for _, c := range []struct {
		rendered, varied, live string
		want                   bool
	}{
		{"aaaa", "bbbb", "any\ntext", true},
		{"pw=aaaa\ntls=on", "pw=bbbb\ntls=on", "pw=x'y z\ntls=on", true},
		{"pw=aaaa\ntls=on", "pw=bbbb\ntls=on", "pw=cccc\ntls=off", false},
		{"pw=aaaa\n", "pw=bbbb\n", "pw=cccc\ntls=off\n", false},
		{"aaaa one cccc", "bbbb one dddd", "eeee two ffff", false},
		{"at 2030-01-01.", "at 2031-02-02.", "at 2026-12-31.", true},
		{"2030 UTC", "2031 UTC", "2026 UTC m=+0.271", true},
		{"key: YQ==", "key: Yg==", "key: YWJj", true},
		{"ca: " + block, "ca: " + block, "ca: -----BEGIN CERTIFICATE-----\nde\nf+\n-----END CERTIFICATE-----", true},
	} {
		if got := (Field{Rendered: c.rendered, Varied: c.varied, Live: c.live}).SameText(); got != c.want {
			t.Errorf("%q and %q: got %t", c.rendered, c.live, got)
		}
	}
}
