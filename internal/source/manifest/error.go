package manifest

import (
	"fmt"

	"github.com/alchemy/alchemy/schema"
)

// Error is an error at a place in a user's file.
type Error struct {
	Position schema.Position
	Err      error
}

func (e *Error) Error() string {
	if e.Position.File == "" {
		return e.Err.Error()
	}
	return e.Position.String() + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

func errorAt(position schema.Position, format string, args ...any) error {
	return &Error{position, fmt.Errorf(format, args...)}
}
