package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// DefaultTimeout is how long a wait lasts unless told otherwise.
const DefaultTimeout = 5 * time.Minute

// AwaitOptions tune one wait.
type AwaitOptions struct {
	// Condition is what custom resources must show. Without it, Ready must be true where they have it.
	Condition string
	Timeout   time.Duration
	// FailFast gives up at the first cause of a stall, which might yet clear.
	FailFast bool
	// RunToCompletion makes a pod ready when it has succeeded, as a hook is.
	RunToCompletion bool
	// Progress gets one line whenever an object's verdict changes, or it cannot be read.
	Progress func(string)
	// Observe gets the verdict behind each such line, if there is one, in place of Progress.
	Observe func(Row)
	// Warn gets a line for each object that passes with outdated pods.
	Warn func(string)
	// Ended gets the last verdict on each object, however the wait ends.
	Ended func(Row)

	// singleLook is set for a single look, which cannot wait for pods to prove that they stay up.
	singleLook bool
}

// Await returns once every target has been seen ready. Its error names the
// cause. Targets with no notion of readiness pass with no request.
func (j *Judge) Await(ctx context.Context, targets []Target, o AwaitOptions) error {
	timeout := cmp.Or(o.Timeout, DefaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	told := map[*subject]string{}
	subjects := subjectsOf(targets, Target.HasReadiness)
	unfinished, err := j.follow(limited, subjects, o, func(s *subject) (bool, error) {
		if s.isGoneAsPlanned() && told[s] == "" {
			return true, nil
		}
		if s.row.hopeless && s.err == nil || o.FailFast && s.row.Cause != "" && !s.row.done {
			return false, s.failure()
		}
		if line := s.line(); line != told[s] {
			told[s] = line
			o.tell(s, line)
		}
		if s.row.done && s.row.State == Outdated && o.Warn != nil {
			o.Warn(fmt.Sprintf("the wait for %s passes with %s", s.Target, s.row.Detail))
		}
		return s.row.done, nil
	})
	if o.Ended != nil {
		for _, row := range rowsOf(subjects) {
			o.Ended(row)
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

func (o AwaitOptions) tell(s *subject, line string) {
	switch {
	case o.Observe != nil && s.err == nil:
		o.Observe(s.row)
	case o.Progress != nil:
		o.Progress(line)
	}
}

// line is empty while there is nothing to say.
func (s *subject) line() string {
	switch {
	case s.err != nil:
		return fmt.Sprintf("%s: retrying: %v", s.Target, s.err)
	case s.row.State == "":
		return ""
	case s.row.Note != "":
		return fmt.Sprintf("%s is %s (%s)", s.Target, s.row.Summary(), s.row.Note)
	}
	return fmt.Sprintf("%s is %s", s.Target, s.row.Summary())
}

// OutOfBandError is a wait that failed because someone deleted or edited the object. The same apply would fail again.
type OutOfBandError struct{ Report string }

func (e OutOfBandError) Error() string { return e.Report }

func (s *subject) failure() error {
	if s.row.outOfBand {
		return OutOfBandError{s.report()}
	}
	return errors.New(s.report())
}

// report is all that is known of the subject.
func (s *subject) report() string {
	text := []string{fmt.Sprintf("%s could not be read", s.Target)}
	switch s.row.State {
	case "":
	case Failed:
		text[0] = fmt.Sprintf("%s %s", s.Target, s.row.Summary())
	default:
		text[0] = fmt.Sprintf("%s is %s", s.Target, s.row.Summary())
	}
	text = append(text, s.row.Explanation()...)
	if s.err != nil {
		text = append(text, "the last read failed: "+s.err.Error())
	}
	return strings.Join(text, "\n  ")
}

// isGoneAsPlanned is true of an object that was meant to go, and has.
func (s *subject) isGoneAsPlanned() bool { return s.Transient && s.row.State == Missing }
