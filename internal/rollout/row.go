package rollout

import (
	"cmp"
	"strings"
	"time"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// State is where a workload stands.
type State string

// A Job, and a pod that is run to completion, is running, complete or failed.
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
)

// Row is the verdict on one object. Its text comes from the cluster, and is neither masked nor escaped.
type Row struct {
	Resource  string `json:"resource"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Cluster is set by a caller whose rows are of several.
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
	Rollback    string      `json:"rollback,omitempty"`
	StaleConfig StaleConfig `json:"staleConfig,omitzero"`
	// Note says what could not be read, and so why a cause may be lacking.
	Note    string    `json:"note,omitempty"`
	Created time.Time `json:"created,omitzero"`

	// done passes a wait, and hopeless fails it.
	done, hopeless bool
	// outOfBand means that someone deleted or edited the object, which a plain apply leaves as it is.
	outOfBand bool
}

// Summary is the state and its reason, in one line.
func (r Row) Summary() string {
	headline, _, _ := strings.Cut(r.Cause, "\n")
	if reason := cmp.Or(headline, r.Detail); reason != "" {
		return string(r.State) + ": " + reason
	}
	return string(r.State)
}

// Explanation is the lines that follow the summary.
func (r Row) Explanation() []string {
	lines := strings.Split(r.Cause, "\n")[1:]
	if r.OldServing != nil {
		lines = append(lines, stillServing(*r.OldServing))
	}
	switch {
	case r.Rollback != "":
		lines = append(lines, r.StaleConfig.Summary()+", which an undo does not restore", "to go back: "+r.Rollback)
		if r.Undo != "" {
			lines = append(lines, "or only the pods: "+r.Undo)
		}
	case r.Undo != "":
		lines = append(lines, "to go back: "+r.Undo)
	case r.OldServing != nil:
		lines = append(lines, "no earlier revision is known to have become ready")
	}
	if r.Note != "" {
		lines = append(lines, r.Note)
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
	return count(pods, "old pod") + " still serve"
}

func (r *Row) pass(state State) { r.State, r.Detail, r.done = state, "", true }

func (r *Row) fail(state State, cause string) { r.State, r.Cause, r.hopeless = state, cause, true }

const notInCluster = "it is not in the cluster"

func (r *Row) markMissing(cause string) {
	r.done, r.outOfBand = false, true
	advice := "apply with --refresh to put it back"
	if r.Kind == object.Job.Kind {
		advice = "`alchemy drift --repair`, with the same flags, runs it again" // a refresh starts no Job by itself
	}
	r.fail(Missing, lines(cause, advice))
}

func (t Target) newRow() Row {
	return Row{Resource: t.Resource, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name, State: Rolling}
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
