package kube

import (
	"errors"
	"fmt"
	"sync"
)

// retryLog reports an error that affects many requests in two lines: its reason, and then a count of the retries.
type retryLog struct {
	mu      sync.Mutex
	reasons map[string]bool
	// waiting is how many requests are being retried now. The other two count from when it was last zero.
	waiting, requests, retries int
}

// add counts one retry, and reports whether its reason is new.
func (l *retryLog) add(reason error, first bool) bool {
	// The outer errors name the address, which differs for each request.
	for errors.Unwrap(reason) != nil {
		reason = errors.Unwrap(reason)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retries++
	if first {
		l.waiting++
		l.requests++
	}
	known := l.reasons[reason.Error()]
	l.reasons[reason.Error()] = true
	return !known
}

// end closes one request's retries. It returns the count if no other is being retried.
func (l *retryLog) end() (summary string, last bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting--
	if l.waiting > 0 {
		return "", false
	}
	summary = fmt.Sprintf("retried %s, %s in all", count(l.requests, "request"), count(l.retries, "time"))
	l.requests, l.retries = 0, 0
	return summary, true
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
