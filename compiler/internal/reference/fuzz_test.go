package reference

import (
	"strings"
	"testing"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

func FuzzReferences(f *testing.F) {
	for _, seed := range []string{"${a.b}", "x$${a.b}y${c.d}", "$$${a.b}", "${HOME}${a.}${.b}$", "${a.${b.c}}", "${params.a.b}$${params.a.b}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var again strings.Builder
		pieces := Split(text)
		for _, p := range pieces {
			if p.escaped || p.Source == "" && pattern.FindString(p.Text) == p.Text {
				again.WriteString("$")
			}
			again.WriteString(p.Text)
		}
		if pieces != nil && again.String() != text {
			t.Errorf("the pieces of %q make %q", text, again.String())
		}
		var report tree.Report
		escaped := NewScope(nil).Escape(tree.NewString(schema.Position{}, text))
		if got := NewScope(nil).Resolve(escaped, &report); got.Text != text || report.Diagnostics != nil {
			t.Errorf("%q came back as %q, with %v", text, got.Text, report.Diagnostics)
		}
	})
}
