package applier_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

func TestNoTypeDoesTooMuch(t *testing.T) {
	const mostMethods = 30
	methods := map[string]int{}
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, declaration := range file.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && function.Recv != nil {
				methods[file.Name.Name+"."+strings.TrimPrefix(types.ExprString(function.Recv.List[0].Type), "*")]++
			}
		}
		return nil
	})
	if err != nil || methods["applier.Applier"] == 0 {
		t.Fatalf("the sources were not read: %v", err)
	}
	for name, count := range methods {
		if count > mostMethods {
			t.Errorf("%s has %d methods, and the limit is %d: give one of its jobs to another type", name, count, mostMethods)
		}
	}
}
