package limit

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
)

type giveUpKey struct{}

var errGivenUp = fmt.Errorf("not started, since other work %w", ErrExceeded)

// GivingUp returns a context in which no job starts once one has gone past a limit.
// An input that runs away in every stage or resource then costs the limit only once.
func GivingUp(ctx context.Context) context.Context {
	if ctx.Value(giveUpKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, giveUpKey{}, new(atomic.Bool))
}

func hasGivenUp(ctx context.Context) bool {
	flag, _ := ctx.Value(giveUpKey{}).(*atomic.Bool)
	return flag != nil && flag.Load()
}

func giveUpAfter(ctx context.Context, err error) {
	if flag, _ := ctx.Value(giveUpKey{}).(*atomic.Bool); flag != nil && errors.Is(err, ErrExceeded) {
		flag.Store(true)
	}
}
