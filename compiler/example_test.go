package compiler_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alchemy/alchemy/compiler"
)

func Example() {
	options := compiler.Options{Stage: "pr-7", Set: []string{"tag=6.9.1"}}
	plan, err := compiler.Compile(context.Background(), "../examples/shop", options)
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range plan.Resources {
		fmt.Printf("%s: %s, after %v\n", r.ID, r.Identity, r.DependsOn)
	}
	// Output:
	// ns: v1 Namespace shop-pr-7, after []
	// settings: v1 ConfigMap shop-pr-7/settings, after [ns]
	// api: Deployment in shop-pr-7, after [ns settings]
	// web: Deployment in shop-pr-7, after [api ns]
	// worker: Deployment in shop-pr-7, after [api ns]
}
