package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
)

// interruptible returns a context that the first interrupt cancels, so that a run
// can finish its requests, save and unlock. The second interrupt exits.
func interruptible(term *ui.Terminal) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		// Most commands stop at once, and need no explanation.
		time.AfterFunc(200*time.Millisecond, func() {
			term.Progress("Stopping once the work in flight is done. Interrupt again to exit now.")
		})
		<-signals
		term.Abandon()
		os.Exit(exitFailure)
	}()
	return ctx
}

// surviveClosedPipe keeps a reader that has had enough, as in `alchemy apply | head`, from killing a run half way.
func surviveClosedPipe() (restore func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGPIPE)
	return func() { signal.Stop(signals) }
}
