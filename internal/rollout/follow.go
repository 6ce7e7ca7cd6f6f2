package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// lookGap lets a burst of changes be judged once.
	lookGap = 200 * time.Millisecond
	// lookAtLeast is for stalls, which become due with no change to announce them. A look reads only the feeds.
	lookAtLeast = time.Second
	// readGap spaces the direct reads of an object that its feed cannot vouch for.
	readGap = 2 * time.Second
)

// errRefused marks a failure to read that a retry cannot cure.
var errRefused = errors.New("this user may not read it")

// A subject is a target that is being followed.
type subject struct {
	Target
	among []Target
	// row is the last verdict, and has no State before the first.
	row Row
	// err is why the last look gave no verdict.
	err      error
	lastRead time.Time
	// checked is the last generation that was found to have the template that was sent.
	checked int64
	// config is what was found for the revision configRevision, which is looked at only once.
	config         StaleConfig
	configRevision int64
	// finished is set, while reading logs, once the object can start no more pods.
	finished bool
}

func subjectsOf(targets []Target, wanted func(Target) bool) []*subject {
	var subjects []*subject
	for _, t := range targets {
		if wanted(t) {
			subjects = append(subjects, &subject{Target: t, among: targets})
		}
	}
	return subjects
}

// follow looks at each subject on every change, until settled has accepted
// them all or has failed. It returns those that were not accepted.
func (j *Judge) follow(ctx context.Context, open []*subject, o AwaitOptions, settled func(*subject) (bool, error)) ([]*subject, error) {
	for {
		changed := j.nextChange()
		var rest []*subject
		for _, s := range open {
			j.look(ctx, s, o)
			if errors.Is(s.err, errRefused) {
				return nil, fmt.Errorf("%s: %w", s.Target, s.err)
			}
			accepted, err := settled(s)
			if err != nil {
				return nil, err
			}
			if !accepted {
				rest = append(rest, s)
			}
		}
		open = rest
		if len(open) == 0 || waitForChange(ctx, changed) != nil {
			return open, nil
		}
	}
}

func waitForChange(ctx context.Context, changed <-chan struct{}) error {
	if err := sleep(ctx, lookGap); err != nil {
		return err
	}
	select {
	case <-changed:
	case <-time.After(lookAtLeast):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// look brings the subject's verdict up to date. One cut short leaves the last as it was.
func (j *Judge) look(ctx context.Context, s *subject, o AwaitOptions) {
	found, known, err := j.fetch(ctx, s)
	if ctx.Err() != nil || !known && err == nil {
		return
	}
	if s.err = err; err != nil {
		return
	}
	check := &statusCheck{judge: j, subject: s, options: o, now: j.clock.now()}
	row := check.verdict(ctx, found)
	if ctx.Err() == nil {
		s.row, s.err = row, check.readErr
	}
}

// fetch gives the subject's object, or nil if it is known to be gone. Only the
// server can say so: a feed that lacks the object may just be behind.
func (j *Judge) fetch(ctx context.Context, s *subject) (found metav1.Object, known bool, err error) {
	f, err := j.feedOf(ctx, s.Target)
	if err != nil {
		return nil, false, err
	}
	found, feedErr := f.find(ctx, s.Target)
	if found != nil {
		return found, true, nil
	}
	if time.Since(s.lastRead) < readGap {
		return nil, false, nil
	}
	s.lastRead = time.Now()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := f.client.Get(ctx, s.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsForbidden(err) && apierrors.IsForbidden(feedErr):
		return nil, false, fmt.Errorf("%w: %w", errRefused, err)
	case apierrors.IsNotFound(err), err == nil && s.UID != "" && s.UID != string(body.GetUID()):
		return nil, true, nil
	case err != nil:
		return nil, false, err
	}
	return typed(body), s.is(body), nil
}
