package cascade

import (
	"sync"
	"time"

	"github.com/alchemy/alchemy/applier/internal/clusters"
)

// scope is the part of a cluster that a read covers.
type scope struct {
	cluster *clusters.Cluster
	name    string
}

// recent remembers the last answer for each scope.
type recent[V any] struct{ answers sync.Map }

type answer[V any] struct {
	mu     sync.Mutex
	readAt time.Time
	value  V
}

// since returns an answer that was read after that moment. Concurrent callers share one read.
func (r *recent[V]) since(s scope, since time.Time, read func(previous V) (V, error)) (V, error) {
	stored, _ := r.answers.LoadOrStore(s, &answer[V]{})
	a := stored.(*answer[V])
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.readAt.After(since) {
		return a.value, nil
	}
	started := time.Now()
	value, err := read(a.value)
	if err == nil {
		a.readAt, a.value = started, value
	}
	return value, err
}
