package watch

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/alchemy/alchemy/internal/rollout"
)

// checkSent fails the status if the workload's template is not the one that was sent. The cache has no
// managed fields, so it reads the workload again, but only if the template differs at all.
func (sc *statusCheck) checkSent(ctx context.Context, found metav1.Object) {
	s := sc.object
	if found.GetGeneration() == s.sentGeneration || s.Templates.Match(found) {
		return
	}
	live, err := s.Get(ctx)
	if err != nil {
		sc.status.done, sc.readErr = false, err
		return
	}
	if edits := s.Templates.Edits(live); len(edits) > 0 {
		sc.status, sc.readErr, sc.forbidden = editedStatus(s.Target, edits), nil, nil
		return
	}
	s.sentGeneration = live.GetGeneration()
	// The status may be that of an earlier generation, whose template was not checked.
	sc.status.done = sc.status.done && s.sentGeneration == found.GetGeneration()
}

func editedStatus(t rollout.Target, edits []string) Status {
	status := newStatus(t)
	status.outOfBand = true
	status.fail(Failed, lines("its pod template is no longer the one that was sent", strings.Join(edits, "\n"),
		"change the stack and apply it, or apply with --refresh to send the same template again"))
	return status
}

// CheckSent returns the error with which a wait would fail if live is nil, or has another template than the one that was sent.
func CheckSent(t rollout.Target, live *unstructured.Unstructured) error {
	s := watched{Tracker: &rollout.Tracker{Target: t}, status: newStatus(t)}
	if live == nil {
		s.status.markMissing(notInCluster)
		return s.failure()
	}
	if edits := t.Templates.Edits(live); len(edits) > 0 {
		s.status = editedStatus(t, edits)
		return s.failure()
	}
	return nil
}
