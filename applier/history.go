package applier

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"time"

	"github.com/alchemy/alchemy/applier/internal/execute"
	"github.com/alchemy/alchemy/applier/internal/history"
	"github.com/alchemy/alchemy/applier/internal/journal"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/revision"
	"github.com/alchemy/alchemy/schema"
)

// Revision is one run that wrote to a stack. Secrets in it are masked.
type Revision struct {
	Number int `json:"revision"`
	// Status is deployed, failed or interrupted. A run that is still going shows as interrupted.
	Status  string    `json:"status"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// User is the cluster's name for who ran it, and Job the URL of the CI job.
	User   string `json:"user"`
	Job    string `json:"job,omitempty"`
	Commit string `json:"commit"`
	// Dirty means that the work tree differed from the commit.
	Dirty   bool                       `json:"dirty,omitempty"`
	Params  map[string]json.RawMessage `json:"params"`
	Message string                     `json:"message"`
	// Version is Alchemy's.
	Version string `json:"version,omitempty"`
	// Counts has how many resources the run set out to create, update, replace and delete.
	Counts map[string]int `json:"counts,omitempty"`
	// RollbackTo is set for a rollback, and RolledBack on the revision that one started from.
	RollbackTo int  `json:"rollbackTo,omitempty"`
	RolledBack bool `json:"rolledBack,omitempty"`
	// Error is why the revision cannot be read. Only what the state says of it is set then.
	Error string `json:"error,omitempty"`
}

// RevisionDetail is a revision with its objects.
type RevisionDetail struct {
	Revision
	// Previous is the revision that Changes start from, or 0 if no earlier one can be read.
	Previous int      `json:"previous,omitempty"`
	Changes  *Changes `json:"changes"`
}

// History lists the revisions that are kept, the newest last.
func (a *Applier) History(ctx context.Context, stack schema.Stack) (revisions []Revision, err error) {
	err = a.inReadOnlySession(ctx, stack, func(s *session) error {
		revisions = parallel.Map(s.recorded.History.Revisions, func(entry state.Revision) Revision {
			header, err := s.revisions().Header(ctx, &entry)
			return revisionOf(&entry, header, err)
		})
		return context.Cause(ctx)
	})
	return revisions, err
}

// Revision returns one revision, and how its objects differ from those of the one before.
func (a *Applier) Revision(ctx context.Context, stack schema.Stack, number int) (detail *RevisionDetail, err error) {
	err = a.inReadOnlySession(ctx, stack, func(s *session) error {
		index := s.recorded.History
		entry, err := index.Find(number)
		if err != nil {
			return err
		}
		later, err := history.Restore(ctx, s.revisions(), entry, stack)
		if err != nil {
			return err
		}
		detail = &RevisionDetail{Revision: revisionOf(entry, later.Revision, nil)}
		var earlier *history.Restored
		if before := list.Filter(index.Revisions, func(r state.Revision) bool { return r.Number < number }); len(before) > 0 {
			previous := &before[len(before)-1]
			if earlier, err = history.Restore(ctx, s.revisions(), previous, stack); err == nil {
				detail.Previous = previous.Number
			} else {
				s.out.Warn("", "%v", err)
			}
		}
		var event model.HookEvent
		if entry.RollbackTo != 0 {
			event = model.OnRollback
		}
		changes, err := history.Compare(ctx, earlier, later, event, &s.out.Masker)
		if err == nil {
			detail.Changes = s.describe(changes)
		}
		return err
	})
	return detail, err
}

// inReadOnlySession is inSession for work that only reads a deployed stack.
func (a *Applier) inReadOnlySession(ctx context.Context, stack schema.Stack, work func(*session) error) error {
	request := a.options.request(&schema.Plan{Stack: stack}, inspectMode)
	return a.inSession(ctx, request, func(s *session) error {
		if err := s.mustBeDeployed(ctx); err != nil {
			return err
		}
		return work(s)
	})
}

func (s *session) revisions() history.Store {
	return history.Store{Store: history.StoreOf(s.home.Client, s.request.Stack), Keys: history.Keyring{Clusters: s.clusters, Known: s.recorded.History.Keys}}
}

func revisionOf(entry *state.Revision, header *revision.Revision, err error) Revision {
	r := Revision{
		Number: entry.Number, Status: string(entry.Status), Started: entry.Started, Ended: entry.Ended, User: entry.User,
		Params: map[string]json.RawMessage{}, RollbackTo: entry.RollbackTo, RolledBack: entry.RolledBack,
	}
	if err != nil {
		r.Error = err.Error()
		return r
	}
	r.Job, r.Commit, r.Dirty, r.Message, r.Version, r.Counts = header.Job, header.Commit, header.Dirty, header.Message, header.Alchemy, header.Changes
	maps.Copy(r.Params, header.Plan.Params)
	return r
}

// recorder records the run as a revision, if it is an apply or a rollback.
func (p *pipeline) recorder(j *journal.Journal) execute.Recorder {
	s := p.session
	if !s.request.Deploys {
		return execute.NoRevision
	}
	in := history.Input{
		Request: s.request, Plan: p.plan, Recorded: s.recorded, Desired: p.desired, Changes: p.changes, Values: p.resolver.Values,
		Clusters: s.clusters, Home: s.home.Client, Out: s.out,
		NeedsSecondPass: func(after *state.State) bool { return len(p.outdatedCharts(after)) > 0 },
		Origin:          revision.Origin{Job: revision.JobURL(os.Getenv), Message: s.options.Message, Alchemy: s.options.Version},
	}
	if from := s.restored; from != nil {
		in.Reusable, in.Origin.Commit, in.Origin.Dirty = from.DataRefs, from.Revision.Commit, from.Revision.Dirty
	}
	p.revision = history.NewRecorder(in, j)
	return p.revision
}

func (s *session) removeRevisions(ctx context.Context) error {
	return history.RemoveAll(ctx, s.revisions(), s.recorded.History, s.out)
}
