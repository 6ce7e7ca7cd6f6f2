package applier

import (
	"fmt"
	"sync"
	"time"

	"github.com/alchemy/alchemy/internal/mask"
)

// reporter is the one way out for text, so that none leaves unmasked.
type reporter struct {
	masker mask.Masker

	mu     sync.Mutex
	events func(Event)
	said   map[Event]time.Time
}

func newReporter(events func(Event)) *reporter {
	if events == nil {
		events = func(Event) {}
	}
	return &reporter{events: events, said: map[Event]time.Time{}}
}

func (o *reporter) emit(kind EventType, resource, message string) {
	event := Event{Type: kind, Resource: resource, Message: o.masker.Text(message)}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.events(event)
}

// quietFor keeps a request that is retried many times from saying so each time.
const quietFor = 10 * time.Second

// news emits an event unless it was just emitted. Only progress is ever repeated.
func (o *reporter) news(kind EventType, resource, message string) {
	event := Event{Type: kind, Resource: resource, Message: message}
	o.mu.Lock()
	last, repeated := o.said[event]
	repeated = repeated && (kind != EventProgress || time.Since(last) < quietFor)
	if !repeated {
		o.said[event] = time.Now()
	}
	o.mu.Unlock()
	if !repeated {
		o.emit(kind, resource, message)
	}
}

func (o *reporter) progress(resource, format string, args ...any) {
	o.news(EventProgress, resource, fmt.Sprintf(format, args...))
}

func (o *reporter) warn(resource, format string, args ...any) {
	o.news(EventWarning, resource, fmt.Sprintf(format, args...))
}

func (o *reporter) progressOf(resource string) func(string) {
	return func(message string) { o.news(EventProgress, resource, message) }
}

func (o *reporter) masked(texts []string) []string {
	var all []string
	for _, text := range texts {
		all = append(all, o.masker.Text(text))
	}
	return all
}
