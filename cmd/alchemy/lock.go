package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
)

// everyStageFlags are for the commands that work on the lock file, which covers every stage.
func (f *stackFlags) everyStageFlags() []cli.Flag {
	return slices.DeleteFunc(f.flags(), func(flag cli.Flag) bool { return flag.Names()[0] == "stage" })
}

func newLockCommand(term *ui.Terminal) *cli.Command {
	var stack stackFlags
	return &cli.Command{
		Name:        "lock",
		Usage:       "Pin the remote sources of every stage in alchemy.lock",
		Description: "It adds missing entries and drops unused ones. Only `alchemy update` moves a pin.",
		UsageText:   "alchemy lock -f deploy",
		Flags:       stack.everyStageFlags(),
		Action: func(c *cli.Context) error {
			changes, err := compiler.Lock(c.Context, stack.file(), stack.options(term))
			if err != nil {
				return err
			}
			if len(changes) == 0 {
				term.Print("Nothing to change: every remote source is pinned.")
			}
			for _, change := range changes {
				term.Print(describePinChange(change))
			}
			return nil
		},
	}
}

func describePinChange(change compiler.PinChange) string {
	switch {
	case change.From == "":
		return "+ " + change.Source + ": " + change.To
	case change.To == "":
		return "- " + change.Source + ": " + change.From
	}
	return "~ " + change.Source + ": " + change.From + " → " + change.To
}
