package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// format is the value of -o.
type format struct {
	chosen  string
	choices []string
}

// newFormat returns a format that is the first of the choices unless -o names another.
func newFormat(choices ...string) *format { return &format{chosen: choices[0], choices: choices} }

// newReportFormat is the format of a command that reports something.
func newReportFormat() *format { return newFormat("text", "json") }

// newReviewFormat is the format of a command whose report may go on a pull request.
func newReviewFormat() *format { return newFormat("text", "json", "markdown") }

func (f *format) flag() cli.Flag {
	return &cli.GenericFlag{Name: "output", Aliases: []string{"o"}, Value: f, Usage: "the `FORMAT`: " + strings.Join(f.choices, " or ")}
}

func (f *format) isJSON() bool { return f.chosen == "json" }

func (f *format) isText() bool { return f.chosen == "text" }

func (f *format) isMarkdown() bool { return f.chosen == "markdown" }

func (f *format) String() string { return f.chosen }

func (f *format) Set(name string) error {
	if !slices.Contains(f.choices, name) {
		return fmt.Errorf("use %s", strings.Join(f.choices, " or "))
	}
	f.chosen = name
	return nil
}

// orEmpty makes a list that JSON gives as [], and never as null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
