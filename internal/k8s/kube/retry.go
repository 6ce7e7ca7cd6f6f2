package kube

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// send sends the request, and repeats it for as long as that may help.
func (s *sender) send(ctx context.Context, r request) ([]byte, error) {
	backoff := newBackoff()
	var deadline time.Time
	retries := 0
	defer func() { s.endRetries(retries) }()
	for {
		body, err := s.attempt(ctx, r)
		if err != nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err == nil || !s.worthRetrying(r, err) {
			return body, err
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(s.options.RetryTimeout)
		}
		delay := min(backoff.Step(), time.Until(deadline))
		if seconds, asked := apierrors.SuggestsClientDelay(err); asked {
			delay = time.Duration(seconds) * time.Second
		}
		if delay <= 0 || time.Until(deadline) < delay-time.Second {
			return nil, gaveUp{fmt.Errorf("%w (retried for %s)", err, s.options.RetryTimeout)}
		}
		retries++
		if s.retries.add(err, retries == 1) {
			s.options.Retrying(err.Error())
		}
		if err := sleep(ctx, delay); err != nil {
			return nil, err
		}
	}
}

// gaveUp is the error of a request that failed for all of the retry time.
type gaveUp struct{ error }

func (e gaveUp) Unwrap() error { return e.error }

// WasRetried reports whether err has lasted for all of the retry time.
func WasRetried(err error) bool { return errors.As(err, &gaveUp{}) }

func (s *sender) endRetries(retries int) {
	if retries == 0 {
		return
	}
	if summary, last := s.retries.end(); last && s.options.Report != nil {
		s.options.Report(summary)
	}
}

func (s *sender) worthRetrying(r request, err error) bool {
	switch code := statusCode(err); {
	case isQuotaRace(err, r.path):
		return true
	case IsFinal(err), IsNamespaceTerminating(err):
		return false
	case code == http.StatusForbidden && s.options.ReadOnly && !r.writes():
		return false
	case code == http.StatusForbidden, IsFromWebhook(err):
		return !s.noRetryOnForbidden
	default:
		return code >= http.StatusInternalServerError || code == http.StatusTooManyRequests ||
			code == http.StatusUnauthorized || isBroken(err)
	}
}

// ErrTimeout is the error of a Poll that ran out.
var ErrTimeout = errors.New("timed out")

// Poll calls done at once and then at growing intervals, until it returns true or an error, or limit has passed.
func Poll(ctx context.Context, limit time.Duration, done func() (bool, error)) error {
	deadline := time.Now().Add(limit)
	backoff := newBackoff()
	// The server is healthy during a poll, so back off more gently than for a retry, and notice a change sooner.
	backoff.Factor, backoff.Cap = 1.2, time.Second
	for {
		if finished, err := done(); finished || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return ErrTimeout
		}
		if err := sleep(ctx, min(backoff.Step(), time.Until(deadline))); err != nil {
			return err
		}
	}
}

func newBackoff() wait.Backoff {
	return wait.Backoff{Duration: 40 * time.Millisecond, Factor: 1.7, Jitter: 0.3, Steps: math.MaxInt, Cap: 4 * time.Second}
}

func sleep(ctx context.Context, delay time.Duration) error {
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
