package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

// version is set by a release, with -ldflags "-X main.version=v1.2.3".
var version string

func newVersionCommand(term *ui.Terminal) *cli.Command {
	output := newReportFormat()
	return &cli.Command{
		Name:      "version",
		Usage:     "Print Alchemy's version",
		UsageText: "alchemy version",
		Flags:     []cli.Flag{output.flag()},
		Action: func(*cli.Context) error {
			build := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{ownVersion(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if output.isJSON() {
				return term.JSON(build)
			}
			term.Print(fmt.Sprintf("alchemy %s %s %s", build.Version, build.Go, build.Platform))
			return nil
		},
	}
}

func ownVersion() string { return cmp.Or(version, moduleVersion(), "(devel)") }

// moduleVersion is the version that the go command stamped on the program, if any.
func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return ""
}
