// Package report is the one way out for a run's events, so that none leaves unmasked.
package report

import (
	"fmt"
	"sync"
	"time"

	"github.com/alchemy/alchemy/internal/secret/mask"
)

// Kind says what an event reports. Package applier documents each kind.
type Kind string

// The kinds of event.
const (
	Cluster  Kind = "cluster"
	Started  Kind = "started"
	Done     Kind = "done"
	Failed   Kind = "failed"
	Skipped  Kind = "skipped"
	Object   Kind = "object"
	Progress Kind = "progress"
	Warning  Kind = "warning"
	Trace    Kind = "trace"
)

// Event is one step of progress.
type Event struct {
	Type              Kind
	Resource, Message string
}

// Reporter masks events and sends them one at a time.
type Reporter struct {
	Masker mask.Masker
	// Verbose turns on the events for phases.
	Verbose bool

	mu   sync.Mutex
	send func(Event)
	sent map[Event]time.Time
}

// New returns a Reporter that passes its events to send.
func New(send func(Event)) *Reporter {
	return &Reporter{send: send, sent: map[Event]time.Time{}}
}

// Emit sends an event.
func (r *Reporter) Emit(kind Kind, resource, message string) {
	event := Event{kind, resource, r.Masker.Text(message)}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.send(event)
}

// quietFor keeps a request that is retried many times from saying so each time.
const quietFor = 10 * time.Second

// EmitOnce sends an event unless it was sent before. Only progress is repeated, after a pause.
func (r *Reporter) EmitOnce(kind Kind, resource, message string) {
	event := Event{kind, resource, message}
	r.mu.Lock()
	last, repeated := r.sent[event]
	repeated = repeated && (kind != Progress || time.Since(last) < quietFor)
	if !repeated {
		r.sent[event] = time.Now()
	}
	r.mu.Unlock()
	if !repeated {
		r.Emit(kind, resource, message)
	}
}

// Phase says what the run does next.
func (r *Reporter) Phase(name string) {
	if r.Verbose {
		r.Emit(Trace, "", "phase: "+name)
	}
}

// Progress says what is taking time.
func (r *Reporter) Progress(resource, format string, args ...any) {
	r.EmitOnce(Progress, resource, fmt.Sprintf(format, args...))
}

// Warn sends a warning.
func (r *Reporter) Warn(resource, format string, args ...any) {
	r.EmitOnce(Warning, resource, fmt.Sprintf(format, args...))
}

// ProgressOf is Progress as a callback.
func (r *Reporter) ProgressOf(resource string) func(string) {
	return func(message string) { r.EmitOnce(Progress, resource, message) }
}
