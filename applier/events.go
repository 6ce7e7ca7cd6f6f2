package applier

// Event is one step of progress. Its text may come from a cluster or a chart,
// so a printer must escape control characters.
type Event struct {
	Type EventType
	// Resource is the id that the event is about, if any.
	Resource string
	Message  string
}

// EventType says what an Event reports.
type EventType string

// The types of event.
const (
	// EventCluster gives a cluster's name and address, once, before any change to it.
	EventCluster EventType = "cluster"
	// EventStarted opens a resource's work, and EventDone, EventFailed or EventSkipped closes it.
	// A skipped resource never started or was interrupted, and a replaced one starts again to delete its old objects.
	EventStarted EventType = "started"
	EventDone    EventType = "done"
	EventFailed  EventType = "failed"
	EventSkipped EventType = "skipped"
	// EventObject reports one object as written or deleted.
	EventObject EventType = "object"
	// EventProgress says what is taking time: a build, a wait, a retry, the lock.
	EventProgress EventType = "progress"
	// EventWarning is sent once for each distinct warning.
	EventWarning EventType = "warning"
	// EventTrace reports a phase or a request, under Options.Verbose. It never holds a body or a credential.
	EventTrace EventType = "trace"
)
