// Alchemy deploys stacks to Kubernetes.
package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/ui"
)

// The exit codes.
const (
	exitSuccess     = 0
	exitFailure     = 1
	exitDifferences = 2
)

var (
	// errDifferences ends a command that has shown the differences that it found.
	errDifferences = errors.New("there are differences")
	// errReported ends a command that has already shown why it failed.
	errReported = errors.New("the command failed")
)

func main() {
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	// Libraries log past the masking of secrets and the live progress.
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())

	term := ui.New(os.Stdin, os.Stdout, os.Stderr)
	ctx := interruptible(term)
	prompt := func(question string) (string, error) { return term.Prompt(ctx, question) }
	err := run(cluster.WithPrompt(ctx, prompt), term, os.Args[1:])
	os.Exit(exitCode(term, cmp.Or(term.Err(), err)))
}

// exitCode shows a command's error, and picks the code to exit with.
func exitCode(term *ui.Terminal, err error) int {
	switch {
	case err == nil:
		return exitSuccess
	case errors.Is(err, errDifferences):
		return exitDifferences
	case errors.Is(err, errReported):
	case errors.Is(err, context.Canceled):
		term.Error(errors.New("interrupted"))
	default:
		showError(term, err)
	}
	return exitFailure
}

func showError(term *ui.Terminal, err error) {
	faults, ok := errors.AsType[compiler.Errors](err)
	if !ok {
		term.Error(err)
	}
	for _, fault := range faults {
		term.Fault(fault)
	}
}
