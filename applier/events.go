package applier

import "github.com/alchemy/alchemy/applier/internal/report"

// Event is one step of progress. It has a Type, a Message, and the id of the Resource that it is about, if any.
// Its text may come from a cluster or a chart, so a printer must escape control characters.
type Event = report.Event

// EventType says what an Event reports.
type EventType = report.Kind

// The types of event.
const (
	// EventCluster gives a cluster's name and address, once, before any change to it.
	EventCluster = report.Cluster
	// EventStarted opens a resource's work, and EventDone, EventFailed or EventSkipped closes it.
	// A skipped resource never started or was interrupted, and a replaced one starts again to delete its old objects.
	EventStarted = report.Started
	EventDone    = report.Done
	EventFailed  = report.Failed
	EventSkipped = report.Skipped
	// EventObject reports one object as written or deleted.
	EventObject = report.Object
	// EventProgress says what is taking time: a build, a wait, a retry, the lock.
	EventProgress = report.Progress
	// EventWarning is sent once for each distinct warning.
	EventWarning = report.Warning
	// EventTrace reports a phase or a request, under Options.Verbose. It never holds a body or a credential.
	EventTrace = report.Trace
)
