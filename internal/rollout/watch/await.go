package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/alchemy/alchemy/internal/rollout"
)

// DefaultTimeout is how long a wait lasts unless told otherwise.
const DefaultTimeout = 5 * time.Minute

// Options tune one wait.
type Options struct {
	// Condition is one that custom resources must show, as well as being ready.
	Condition string
	Timeout   time.Duration
	// FailFast gives up at the first cause of a stall, which might yet clear.
	FailFast bool
	// RunToCompletion makes a pod ready when it has succeeded, as a hook is.
	RunToCompletion bool
	// Progress gets one line whenever an object's status changes, or it cannot be read.
	Progress func(string)
	// Observe gets the status behind each such line, if there is one, in place of Progress.
	Observe func(Status)
	// Warn gets a line for each object that passes without being fully ready, such as a paused Deployment.
	Warn func(string)
	// Ended gets the last status of each object, however the wait ends.
	Ended func(Status)

	// snapshot is set for a single check, which cannot wait to see that pods stay up.
	snapshot bool
}

// Await returns once every target has been seen ready. Its error names the
// cause. Targets with no notion of readiness pass with no request.
func (w *Watcher) Await(ctx context.Context, targets []rollout.Target, o Options) error {
	timeout := cmp.Or(o.Timeout, DefaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reported := map[*watched]string{}
	objects := w.track(targets, rollout.Target.HasReadiness)
	unfinished, err := w.follow(limited, objects, o, func(s *watched) (bool, error) {
		if errors.Is(s.err, rollout.ErrForbidden) {
			return false, fmt.Errorf("%s: %w", s.Target, s.err)
		}
		if s.isExpectedToBeGone() && reported[s] == "" {
			return true, nil
		}
		if s.status.failed && s.err == nil || o.FailFast && s.status.Cause != "" && !s.status.done {
			return false, s.failure()
		}
		if line := s.line(); line != reported[s] && !s.status.trivial {
			reported[s] = line
			o.report(s, line)
		}
		if s.status.done && s.status.passNote != "" && o.Warn != nil {
			o.Warn(fmt.Sprintf("the wait for %s passes with %s", s.Target, s.status.passNote))
		}
		return s.status.done, nil
	})
	if o.Ended != nil {
		for _, status := range statusesOf(objects) {
			o.Ended(status)
		}
	}
	if len(unfinished) == 0 {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	reports := make([]string, len(unfinished))
	for i, s := range unfinished {
		reports[i] = s.report()
	}
	return fmt.Errorf("not ready after %s: %s", timeout, strings.Join(reports, "\n"))
}

func (o Options) report(s *watched, line string) {
	switch {
	case o.Observe != nil && s.err == nil:
		o.Observe(s.status)
	case o.Progress != nil:
		o.Progress(line)
	}
}

// line is empty while there is nothing to say.
func (s *watched) line() string {
	switch {
	case s.err != nil:
		return fmt.Sprintf("%s: retrying: %v", s.Target, s.err)
	case s.status.State == "":
		return ""
	case s.status.Note != "":
		return fmt.Sprintf("%s is %s (%s)", s.Target, s.status.Summary(), s.status.Note)
	}
	return fmt.Sprintf("%s is %s", s.Target, s.status.Summary())
}

// OutOfBandError is a wait that failed because someone deleted or edited the object. The same apply would fail again.
type OutOfBandError struct{ Report string }

func (e OutOfBandError) Error() string { return e.Report }

func (s *watched) failure() error {
	if s.status.outOfBand {
		return OutOfBandError{s.report()}
	}
	return errors.New(s.report())
}

// report is all that is known of the object.
func (s *watched) report() string {
	text := []string{fmt.Sprintf("%s could not be read", s.Target)}
	switch s.status.State {
	case "":
	case Failed:
		text[0] = fmt.Sprintf("%s %s", s.Target, s.status.Summary())
	default:
		text[0] = fmt.Sprintf("%s is %s", s.Target, s.status.Summary())
	}
	text = append(text, s.status.Explanation()...)
	if s.err != nil {
		text = append(text, "the last read failed: "+s.err.Error())
	}
	return strings.Join(text, "\n  ")
}

// isExpectedToBeGone is true of a transient object, such as a Job with a TTL, that has been deleted.
func (s *watched) isExpectedToBeGone() bool { return s.Transient && s.status.State == Missing }
