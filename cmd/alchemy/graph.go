package main

import (
	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
)

func newGraphCommand(term *ui.Terminal) *cli.Command {
	var stack stackFlags
	output := newFormat("mermaid", "dot", "json")
	return &cli.Command{
		Name:        "graph",
		Usage:       "Print the dependency graph of the resources",
		Description: "An arrow points from a resource to the ones that depend on it.",
		UsageText:   "alchemy graph -o dot",
		Flags:       append(stack.flags(), stack.kubeVersionFlag(), output.flag()),
		Action: func(c *cli.Context) error {
			plan, err := stack.inspect(c.Context, term)
			if err != nil {
				return err
			}
			edges, err := compiler.Edges(c.Context, plan, stack.options(term))
			if err != nil {
				return err
			}
			graph := ui.Graph{Stack: plan.Name, Resources: []ui.Node{}}
			for _, r := range plan.Resources {
				graph.Resources = append(graph.Resources, ui.Node{ID: r.ID, Kind: r.Kind, DependsOn: orEmpty(edges[r.ID])})
			}
			switch output.chosen {
			case "json":
				return term.JSON(graph)
			case "dot":
				term.Dot(graph)
			default:
				term.Mermaid(graph)
			}
			return nil
		},
	}
}
