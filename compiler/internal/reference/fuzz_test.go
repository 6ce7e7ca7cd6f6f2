package reference

import (
	"testing"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

func FuzzReferences(f *testing.F) {
	for _, seed := range []string{"${a.b}", "x$${a.b}y${c.d}", "$$${a.b}", "${HOME}${a.}${.b}$", "${a.${b.c}}", "${params.a.b}$${params.a.b}", "${secret}$${ stack.a$${params.${a.b}}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var report tree.Report
		escaped := NewScope(nil).Escape(tree.NewString(schema.Position{}, text))
		if got := NewScope(nil).Resolve(escaped, &report); got.Text != text || report.Diagnostics != nil {
			t.Errorf("%q came back as %q, with %v", text, got.Text, report.Diagnostics)
		}
	})
}
