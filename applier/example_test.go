package applier_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/compiler"
)

// A program can deploy a stack as the command line does, and hold the changes to its own rules first.
func Example() {
	ctx := context.Background()
	plan, err := compiler.Compile(ctx, "../examples/shop", compiler.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := applier.New(applier.Options{
		Kubeconfig: testKubeconfig(), // leave this out to use the user's own
		Approve: func(changes *applier.Changes) error {
			for _, resource := range changes.Resources {
				if resource.Action == applier.Delete {
					return fmt.Errorf("%s would be deleted", resource.ID)
				}
			}
			return nil
		},
	}).Apply(ctx, plan)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(result.Outputs["web"]["url"]))
	// Output: "http://web.shop.svc:9898"
}
