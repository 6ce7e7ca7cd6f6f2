package suggest

import (
	"strings"
	"testing"
)

func TestHint(t *testing.T) {
	for _, c := range []struct{ wrong, names, want string }{
		{"replcas", "image replicas", `did you mean "replicas"?`},
		{"Image", "image replicas", `did you mean "image"?`},
		{"evn", "env port", `did you mean "env"?`},
		{"db", "env port", "the fields are env, port"},
		{"", "a b", "the fields are a, b"},
		{"image", "", "there are no fields"},
		{"image", "a b c d e f g h i j k l m", ""},
	} {
		if got := Hint(c.wrong, strings.Fields(c.names), "fields"); got != c.want {
			t.Errorf("%q among %q: got %q, want %q", c.wrong, c.names, got, c.want)
		}
	}
}
