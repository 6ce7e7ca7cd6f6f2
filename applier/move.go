package applier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/history"
	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// MoveOptions say which records Move takes.
type MoveOptions struct {
	// Stack, Stage and StateNamespace name the state that has them. An empty one is that of the stack that receives them.
	Stack, Stage, StateNamespace string
	// IDs are the resources. With none, everything moves, including the history, and the old state is removed.
	IDs []string
	// Approve sees the resources before the first write, and stops the move by returning an error. It may be nil.
	Approve func([]MovedResource) error
}

// MovedResource is a resource whose record goes to another stack.
type MovedResource struct {
	ID      string      `json:"id"`
	Objects []ObjectRef `json:"objects"`
}

// Move moves records from another state in the same cluster into the stack's, and touches no object.
// The stack records them before the other state gives them up, so after a kill the same call finishes the move.
func (a *Applier) Move(ctx context.Context, stack schema.Stack, o MoveOptions) (moved []MovedResource, err error) {
	source := stack
	source.Name, source.Stage = cmp.Or(o.Stack, stack.Name), cmp.Or(o.Stage, stack.Stage)
	source.State.Namespace = cmp.Or(o.StateNamespace, stack.State.Namespace)
	if stateOf(source) == stateOf(stack) {
		return nil, errors.New("that is the current stack's own state: name another stack, stage or state namespace to move from")
	}
	err = a.inSession(ctx, a.options.request(&schema.Plan{Stack: stack}, model.Mode{}), func(to *session) error {
		from := &session{options: a.options, request: a.options.request(&schema.Plan{Stack: source}, model.Mode{}), out: to.out, gate: &journal.Gate{}}
		if err := from.open(ctx); err != nil {
			return err
		}
		moved, err = move{from: from, to: to, everything: len(o.IDs) == 0}.run(ctx, o)
		return err
	})
	return moved, err
}

func stateOf(stack schema.Stack) string {
	return stack.State.Namespace + "/" + state.Name(stack.Name, stack.Stage)
}

type move struct {
	from, to   *session
	everything bool
}

func (m move) run(ctx context.Context, o MoveOptions) ([]MovedResource, error) {
	ids, err := m.remaining(ctx, o.IDs)
	if err != nil {
		return nil, err
	}
	if !m.from.deployed {
		return nil, removeLeftovers(ctx, m.from)
	}
	if len(ids) == 0 && !m.everything {
		return nil, nil
	}
	source, target := m.from.newJournal(), m.to.newJournal()
	next := target.State()
	next.MovedFrom = list.AppendOnce(next.MovedFrom, stateOf(m.from.request.Stack))
	if err := next.Receive(m.from.recorded.State, ids, m.everything); err != nil {
		return nil, err
	}
	moved := list.Map(ids, func(id string) MovedResource {
		refs := list.Map(m.from.recorded.Resources[id].Objects, func(entry *state.Entry) ObjectRef { return refOf(entry.Key, entry.Version) })
		return MovedResource{ID: id, Objects: append([]ObjectRef{}, refs...)}
	})
	if o.Approve != nil {
		if err := o.Approve(moved); err != nil {
			return nil, err
		}
	}
	journals := []*journal.Journal{source, target}
	if stateOf(m.from.request.Stack) > stateOf(m.to.request.Stack) {
		slices.Reverse(journals) // so that two moves in opposite directions do not wait for each other
	}
	for _, j := range journals {
		unlock, err := j.Lock(ctx, m.to.request.LockTimeout, m.to.out)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	if err := m.copyHistory(ctx, next, ids); err != nil {
		return nil, err
	}
	if err := m.to.store.Save(context.WithoutCancel(ctx), next); err != nil {
		return nil, err
	}
	if err := m.giveUp(ctx, source, ids); err != nil {
		return nil, fmt.Errorf("both stacks now have the records, so run the command again: %w", err)
	}
	return moved, nil
}

// remaining lists the resources that the old state still has. It may lack some, or be gone, only if an earlier run has moved them.
func (m move) remaining(ctx context.Context, named []string) (ids []string, err error) {
	repeated := slices.Contains(m.to.recorded.MovedFrom, stateOf(m.from.request.Stack))
	if !repeated {
		err = m.from.mustBeDeployed(ctx)
	}
	if m.everything || err != nil {
		return m.from.recorded.IDs(), err
	}
	for _, id := range list.Union(named, nil) {
		switch _, err := m.from.recorded.Resource(id); {
		case err == nil:
			ids = append(ids, id)
		case !repeated || m.to.recorded.Resources[id] == nil:
			return nil, err
		}
	}
	return ids, nil
}

// copyHistory stores again, for the new state, the revision data that came with the records.
func (m move) copyHistory(ctx context.Context, next *state.State, ids []string) error {
	if m.from.recorded.History.Last == 0 {
		return nil
	}
	transfer := history.Transfer{
		From: m.from.revisions(), To: m.to.revisions(), Source: m.from.recorded, Target: m.to.recorded,
		StateNamespace: m.to.request.Stack.State.Namespace, IDs: ids, Split: !m.everything,
	}
	if err := transfer.Into(ctx, next); err != nil {
		return fmt.Errorf("moving the revisions: %w", err)
	}
	return nil
}

func (m move) giveUp(ctx context.Context, source *journal.Journal, ids []string) error {
	for _, id := range ids {
		forget(source, id, m.from.recorded.Resources[id], false)
	}
	if m.everything {
		return source.SaveOrRemove(ctx, m.from.removeRevisions)
	}
	index := m.from.recorded.History
	index.MarkMoved(ids)
	source.SetHistory(index)
	return source.Save(ctx)
}
