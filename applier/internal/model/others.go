package model

import (
	"fmt"
	"time"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/state"
)

// Others is what the other stacks in the state's namespace recorded at one moment.
type Others struct {
	Entries map[ObjectID][]OtherEntry
	// ReadAt is when the read began.
	ReadAt time.Time
	// Forbidden means that the user may not look, and Unreadable is why some state could not be read.
	Forbidden  bool
	Unreadable error
}

// OtherEntry is another stack's entry for an object.
type OtherEntry struct {
	Stack, Stage string
	*state.Entry
}

func (c OtherEntry) String() string {
	if c.Stage == "default" {
		return "stack " + c.Stack
	}
	return fmt.Sprintf("stack %s (stage %s)", c.Stack, c.Stage)
}

// On lists all of the entries for an object. A nil Others has none.
func (o *Others) On(id ObjectID) []OtherEntry {
	if o == nil {
		return nil
	}
	return o.Entries[id]
}

// Protecting lists the entries that keep an object from being deleted: all but those that are leaving.
func (o *Others) Protecting(id ObjectID) []OtherEntry {
	return list.Filter(o.On(id), func(c OtherEntry) bool { return c.Phase != state.Leaving })
}

// Complete returns an error if a state that might record the object could not be read.
func (o *Others) Complete(id ObjectID) error {
	if o == nil || o.Unreadable == nil {
		return nil
	}
	return fmt.Errorf("cannot tell whether another stack has %s: %w", id.Key, o.Unreadable)
}
