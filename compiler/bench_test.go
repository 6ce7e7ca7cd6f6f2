package compiler_test

import (
	"fmt"
	"testing"

	"github.com/alchemy/alchemy/compiler"
)

// BenchmarkBuild compiles a chain of Deployments, each of which refers to the one before.
func BenchmarkBuild(b *testing.B) {
	for _, count := range []int{100, 1000, 10_000} {
		for _, stack := range [][2]string{
			{"YAML", head + "  a0: {kind: Deployment, image: a}\n" +
				chain(count-1, "  a%[1]d: {kind: Deployment, image: 'a:%[1]d', env: {UP: '${a%[2]d.url}'}}\n")},
			{"CUE", cueHead + "resources: {\na0: {kind: \"Deployment\", image: \"a\"}\n" +
				chain(count-1, "a%[1]d: {kind: \"Deployment\", image: \"a:%[1]d\", env: UP: resources.a%[2]d.ref.url}\n") + "}\n"},
		} {
			b.Run(fmt.Sprint(stack[0], "/", count), func(b *testing.B) {
				dir := folder(b, stack[1])
				for b.Loop() {
					plan, err := compiler.Compile(b.Context(), dir, compiler.Options{})
					if err == nil {
						_, err = compiler.Objects(b.Context(), plan, compiler.Options{})
					}
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
