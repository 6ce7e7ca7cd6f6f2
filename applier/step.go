package applier

import (
	"fmt"
	"slices"
	"time"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// extent is how much of a resource a run writes.
type extent int

const (
	// unselected resources are outside --only, and not even connected to.
	unselected extent = iota
	untouched
	// partly applied resources keep their fingerprint: a failed Job runs again, or drift is mended.
	partly
	wholly
)

// step is one resource of the plan, and what the run learns of it and does with it.
type step struct {
	*schema.Resource
	site *site
	// record is the resource's before the run, or nil.
	record *state.Resource

	extent extent
	// fingerprint covers the late values too, and is empty while one is unknown.
	fingerprint string
	secrets     []string
	late        late
	// pending means that its objects are not known yet.
	pending bool
	// tentative steps are worked out again when their turn comes.
	tentative bool
	// refused is why the step will fail without a write.
	refused error
	// unserved is the object whose unknown kind keeps the step pending.
	unserved *refusal

	items []*item
	// dormant hooks are still wanted, but are not applied this time.
	dormant []place
	render  *render
	build   *build
	cloud   []cluster.CloudResource

	// after has its edges, inferred ones too, and early what it needs from resources that it cannot follow.
	after []string
	early []*item
	// leaving has the claims that it gives up, and blockers those, of any resource, that must go before it is applied.
	leaving, blockers []*departure

	// unready means that its wait failed in this run.
	unready bool
	// intended is when its objects were saved in the state.
	intended time.Time

	notes, warnings []string
}

func (s *step) writes() bool { return s.extent >= partly }

// proceeds reports whether the step writes, and is not already known to fail.
func (s *step) proceeds() bool { return s.writes() && (s.refused == nil || s.tentative) }

// changed reports whether the resource differs from what was last applied in full.
func (s *step) changed() bool {
	return s.record == nil || s.fingerprint == "" || s.record.Fingerprint != s.fingerprint || s.replaces()
}

func (s *step) replaces() bool {
	return s.record != nil && (s.record.Identity != s.Identity || s.record.Cluster != s.site.label)
}

// held is the recorded claims on what the resource made last.
func (s *step) held() []*state.Claim {
	if s.record == nil {
		return nil
	}
	return filter(s.record.Objects, func(claim *state.Claim) bool { return !claim.Old })
}

func (s *step) warn(format string, args ...any) { s.warnings = appendOnce(s.warnings, format, args) }
func (s *step) note(format string, args ...any) { s.notes = appendOnce(s.notes, format, args) }

func appendOnce(texts []string, format string, args []any) []string {
	if text := fmt.Sprintf(format, args...); !slices.Contains(texts, text) {
		return append(texts, text)
	}
	return texts
}

// fault gives an error the resource's place in the user's file.
func (s *step) fault(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s: %w", s.Source, s.ID, err)
}
