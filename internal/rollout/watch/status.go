package watch

import (
	"cmp"
	"strings"
	"time"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/health"
)

// State is where an object stands.
type State string

// A Job, and a pod that is run to completion, is running, complete or failed. An object
// with no pods is NotReady in place of Rolling, and Unknown if the user may not read it.
const (
	Ready    State = "ready"
	Rolling  State = "rolling"
	Stuck    State = "stuck"
	Paused   State = "paused"
	Outdated State = "outdated"
	Missing  State = "missing"
	Running  State = "running"
	Complete State = "complete"
	Failed   State = "failed"
	NotReady State = "not ready"
	Unknown  State = "unknown"
)

// Status is the result of checking one object. Its text comes from the cluster, and is neither masked nor escaped.
type Status struct {
	Resource  string `json:"resource"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Cluster is set by a caller that reports on several.
	Cluster   string `json:"cluster,omitempty"`
	Desired   int32  `json:"desired"`
	Ready     int32  `json:"ready"`
	UpToDate  int32  `json:"upToDate"`
	Available int32  `json:"available"`
	State     State  `json:"state"`
	// Cause says in its first line what is in the way. Any further lines are the evidence, such as the end of a log.
	Cause string `json:"cause"`
	// Detail qualifies the state, as in "2 new, 3 old".
	Detail string `json:"detail,omitempty"`
	// OldServing counts, in a stuck rollout, the ready pods of earlier revisions.
	OldServing *int `json:"oldServing,omitempty"`
	// Undo is the command that goes back to the pods of a revision that became ready.
	Undo string `json:"undo,omitempty"`
	// Rollback is the command that goes back with the configuration too. It is set with StaleConfig.
	Rollback    string              `json:"rollback,omitempty"`
	StaleConfig rollout.StaleConfig `json:"staleConfig,omitzero"`
	// NoPods is set for an object whose counts mean nothing, such as a custom resource.
	NoPods bool `json:"-"`
	// Note says what could not be read, and so why a cause may be lacking.
	Note    string    `json:"note,omitempty"`
	Created time.Time `json:"created,omitzero"`

	// done passes a wait, and failed ends it with an error.
	done, failed bool
	// passNote says why a wait passes although the object is not fully ready.
	passNote string
	// trivial means that the object has no readiness after all, as with most Services, and is not reported.
	trivial bool
	// outOfBand means that someone deleted or edited the object, which a plain apply leaves as it is.
	outOfBand bool
}

// Summary is the state and its reason, in one line.
func (s Status) Summary() string {
	headline, _, _ := strings.Cut(s.Cause, "\n")
	if reason := cmp.Or(headline, s.Detail); reason != "" {
		return string(s.State) + ": " + reason
	}
	return string(s.State)
}

// Explanation is the lines that follow the summary.
func (s Status) Explanation() []string {
	lines := strings.Split(s.Cause, "\n")[1:]
	if s.OldServing != nil {
		lines = append(lines, stillServing(*s.OldServing))
	}
	switch {
	case s.Rollback != "":
		lines = append(lines, s.StaleConfig.Summary()+", which an undo does not restore", "to go back: "+s.Rollback)
		if s.Undo != "" {
			lines = append(lines, "or only the pods: "+s.Undo)
		}
	case s.Undo != "":
		lines = append(lines, "to go back: "+s.Undo)
	case s.OldServing != nil:
		lines = append(lines, "no earlier revision is known to have become ready")
	}
	if s.Note != "" {
		lines = append(lines, s.Note)
	}
	return lines
}

func stillServing(pods int) string {
	switch pods {
	case 0:
		return "no old pod serves"
	case 1:
		return "1 old pod still serves"
	}
	return rollout.Count(pods, "old pod") + " still serve"
}

func (s *Status) pass(state State) { s.State, s.Detail, s.done = state, "", true }

func (s *Status) fail(state State, cause string) { s.State, s.Cause, s.failed = state, cause, true }

// set takes over the result of a check of the object's body.
func (s *Status) set(result health.Result) {
	s.done, s.passNote = false, ""
	switch result.State {
	case health.Ready:
		s.pass(Ready)
	case health.NotYet:
		s.State, s.Detail = NotReady, result.Reason
	case health.Stalled:
		s.State, s.Cause = Stuck, result.Reason
	case health.Failed:
		s.fail(Failed, result.Reason)
	}
}

const notInCluster = "it is not in the cluster"

func (s *Status) markMissing(cause string) {
	s.done, s.trivial, s.outOfBand = false, false, true
	advice := "apply with --refresh to put it back"
	if s.Kind == object.Job.Kind {
		advice = "`alchemy drift --repair`, with the same flags, runs it again" // a refresh starts no Job by itself
	}
	s.fail(Missing, lines(cause, advice))
}

func newStatus(t rollout.Target) Status {
	return Status{Resource: t.Resource, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name, State: Rolling, NoPods: !t.HasPods()}
}

// lines joins a cause and its evidence, leaving out what is empty.
func lines(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n")
}
