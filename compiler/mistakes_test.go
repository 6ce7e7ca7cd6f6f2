package compiler_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/alchemy/alchemy/compiler"
)

var update = flag.Bool("update", false, "rewrite the errors at the top of the files in testdata/mistakes")

// Each archive starts with all that vet says about its files.
func TestMistakes(t *testing.T) {
	names, _ := filepath.Glob("testdata/mistakes/*.txtar")
	if len(names) < 20 {
		t.Fatalf("found %d mistakes", len(names))
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			name, _ := filepath.Abs(name)
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			t.Chdir(t.TempDir())
			if err := txtar.Write(archive, "."); err != nil {
				t.Fatal(err)
			}
			_, err = compiler.Vet(t.Context(), ".", compiler.Options{})
			if _, ok := errors.AsType[compiler.Errors](err); !ok {
				t.Fatalf("got %v, want Errors", err)
			}
			got := err.Error() + "\n"
			if *update {
				archive.Comment = []byte(got)
				if err := os.WriteFile(name, txtar.Format(archive), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			if got != string(archive.Comment) {
				t.Errorf("got\n%swant\n%s", got, archive.Comment)
			}
		})
	}
}
