package main

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/internal/cluster/sandbox"
)

func newSandboxCommand(term *ui.Terminal) *cli.Command {
	return &cli.Command{
		Name:        "sandbox",
		Usage:       "Run a Kubernetes API on this machine, with no Docker and no account",
		Subcommands: []*cli.Command{newSandboxUpCommand(term), newSandboxDownCommand(term), newSandboxKubeconfigCommand(term)},
	}
}

// sandboxReport is a sandbox in JSON.
type sandboxReport struct {
	Name        string `json:"name"`
	Server      string `json:"server"`
	Kubeconfig  string `json:"kubeconfig"`
	Controllers bool   `json:"controllers"`
}

func sandboxName(c *cli.Context) string { return cmp.Or(c.Args().First(), sandbox.DefaultName) }

func newSandboxUpCommand(term *ui.Terminal) *cli.Command {
	output := newReportFormat()
	return &cli.Command{
		Name:      "up",
		ArgsUsage: "[NAME]",
		Usage:     "Start the sandbox, and install its binaries if they are missing",
		UsageText: "alchemy sandbox up",
		Flags:     []cli.Flag{output.flag()},
		Action: func(c *cli.Context) error {
			name := sandboxName(c)
			box, err := sandbox.Up(c.Context, name, term.Progress)
			if err != nil {
				return err
			}
			if output.isJSON() {
				return term.JSON(sandboxReport{name, box.Server, box.Kubeconfig, box.Controllers})
			}
			term.Print(fmt.Sprintf("The sandbox %q is up at %s. It has no node, so no pod runs.\nIts kubeconfig is %s", name, box.Server, box.Kubeconfig))
			return nil
		},
	}
}

func newSandboxDownCommand(term *ui.Terminal) *cli.Command {
	return &cli.Command{
		Name:      "down",
		ArgsUsage: "[NAME]",
		Usage:     "Stop the sandbox and delete its data",
		UsageText: "alchemy sandbox down",
		Action: func(c *cli.Context) error {
			if err := sandbox.Down(sandboxName(c)); err != nil {
				return err
			}
			term.Print(fmt.Sprintf("The sandbox %q is down.", sandboxName(c)))
			return nil
		},
	}
}

func newSandboxKubeconfigCommand(term *ui.Terminal) *cli.Command {
	output := newReportFormat()
	return &cli.Command{
		Name:      "kubeconfig",
		Usage:     "Print the path of the sandbox's kubeconfig",
		UsageText: `export KUBECONFIG="$(alchemy sandbox kubeconfig)"`,
		ArgsUsage: "[NAME]",
		Flags:     []cli.Flag{output.flag()},
		Action: func(c *cli.Context) error {
			box, err := sandbox.Find(sandboxName(c))
			if err != nil {
				return err
			}
			if output.isJSON() {
				return term.JSON(sandboxReport{sandboxName(c), box.Server, box.Kubeconfig, box.Controllers})
			}
			term.Print(box.Kubeconfig)
			return nil
		},
	}
}
