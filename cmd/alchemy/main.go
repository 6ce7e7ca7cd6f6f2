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

	_ "github.com/alchemy/alchemy/cmd/alchemy/internal/startup"
	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/cluster"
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
	// Libraries' logs would bypass the masking of secrets and garble the live progress.
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())

	term := ui.New(os.Stdin, os.Stdout, os.Stderr)
	ctx := interruptible(term)
	prompt := func(question string) (string, error) { return term.Prompt(ctx, question) }
	err := run(cluster.WithPrompt(ctx, prompt), term, os.Args[1:])
	err = cmp.Or(term.Err(), err)
	reportError(term, err)
	os.Exit(exitCode(err))
}

func exitCode(err error) int {
	switch {
	case err == nil:
		return exitSuccess
	case errors.Is(err, errDifferences):
		return exitDifferences
	}
	return exitFailure
}

// reportError shows an error, if there is one that has not been shown.
func reportError(term *ui.Terminal, err error) {
	diags, areDiagnostics := errors.AsType[compiler.Errors](err)
	switch {
	case err == nil || errors.Is(err, errDifferences) || errors.Is(err, errReported):
	case errors.Is(err, context.Canceled):
		term.Error(errors.New("interrupted"))
	case areDiagnostics:
		for _, diag := range diags {
			term.Diagnostic(diag)
		}
	default:
		term.Error(err)
	}
}
