package state

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// History is the index of a stack's revisions. What each of them holds is in Secrets of its own: see package revision.
type History struct {
	// Keep is how many revisions are kept.
	Keep int `json:"keep"`
	// Last is the highest number given so far.
	Last int `json:"last"`
	// Revisions are in order, the newest last.
	Revisions []Revision `json:"revisions,omitempty"`
	// SecretParams names the params that have ever reached a Secret's data.
	SecretParams []string `json:"secretParams,omitempty"`
	// Keys are those that the kept revisions are encrypted with, the newest last.
	Keys []HistoryKey `json:"keys,omitempty"`
	// Repository is where the last revision's files came from.
	Repository Repository `json:"repository,omitzero"`
}

// Repository identifies a git repository.
type Repository struct {
	// Origin is the host and the path of its remote.
	Origin string `json:"origin"`
	Commit string `json:"commit,omitempty"`
}

// HistoryKey locates the Secret with the key for the revision data that may hold values of one namespace's Secrets.
type HistoryKey struct {
	Cluster   Cluster `json:"cluster"`
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
	// Copied means that the state which this one is a copy of needs it too.
	Copied bool `json:"copied,omitempty"`
}

// Revision is the index's entry for one run that wrote.
type Revision struct {
	Number  int       `json:"number"`
	Status  Status    `json:"status"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	User    string    `json:"user,omitempty"`
	// RollbackTo is set for a rollback, and RolledBack on the revision that it started from.
	RollbackTo int  `json:"rollbackTo,omitempty"`
	RolledBack bool `json:"rolledBack,omitempty"`
	// Plan is a keyed digest of the resources as written, which recognises the same files.
	Plan string `json:"plan"`
	// Blobs has those that it needs, its own first. It is empty if the revision could not be stored.
	Blobs []string `json:"packs,omitempty"`
	// Keys names those of History.Keys that it needs.
	Keys []string `json:"keys,omitempty"`
	// Images are the built ones, by resource. They are here because they are known only after the blobs are written.
	Images map[string]Image `json:"images,omitempty"`
	// SecretSwitches names the charts that have Render.SecretSwitches.
	SecretSwitches []string `json:"secretSwitches,omitempty"`
	// Moved names the resources that have since been moved to or from another state. A rollback to it leaves them alone.
	Moved []string `json:"moved,omitempty"`
}

// Status is how a revision's run ended.
type Status string

// The statuses. A revision is saved as Interrupted when it starts, so a run that is killed stays so.
const (
	Deployed    Status = "deployed"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
)

// DataRef says where a resource is stored as it was applied.
type DataRef struct {
	Resource Stored `json:"resource"`
	// Chart is its chart's files, which change less often than its values.
	Chart Stored `json:"chart,omitzero"`
	// Keys names the keys that both are encrypted with, if any, separated by spaces.
	Keys string `json:"keys,omitempty"`
}

// KeyNames lists the keys that are needed to read the data. The reference may be nil.
func (f *DataRef) KeyNames() []string {
	if f == nil {
		return nil
	}
	return strings.Fields(f.Keys)
}

// Stored is one thing in a blob.
type Stored struct {
	Blob   string `json:"pack"`
	Digest string `json:"digest"`
}

// Parts lists the blobs that hold the resource. A nil DataRef has none.
func (f *DataRef) Parts() []Stored {
	switch {
	case f == nil:
		return nil
	case f.Chart == Stored{}:
		return []Stored{f.Resource}
	}
	return []Stored{f.Resource, f.Chart}
}

// AppliedDataRef is nil unless the resource is applied in full, and a revision has it.
func (r *Resource) AppliedDataRef() *DataRef {
	if !r.IsApplied() {
		return nil
	}
	return r.DataRef
}

// Latest is the newest revision, or nil.
func (h History) Latest() *Revision {
	if len(h.Revisions) == 0 {
		return nil
	}
	return &h.Revisions[len(h.Revisions)-1]
}

// Find returns a revision, or says which there are.
func (h History) Find(number int) (*Revision, error) {
	var kept []string
	for n, r := range h.Revisions {
		if r.Number == number {
			return &h.Revisions[n], nil
		}
		kept = append(kept, strconv.Itoa(r.Number))
	}
	return nil, fmt.Errorf("there is no revision %d; those kept are: %s", number, cmp.Or(strings.Join(kept, ", "), "none"))
}

// RollbackCandidates are where a rollback may go unless it is told, the first choice first: the target of a rollback
// that did not finish, or else the deployed revisions before the latest that were never rolled back from.
func (h History) RollbackCandidates() (candidates []*Revision) {
	latest := h.Latest()
	if latest == nil {
		return nil
	}
	if target, err := h.Find(latest.RollbackTo); err == nil && latest.Status != Deployed {
		return []*Revision{target}
	}
	for n := len(h.Revisions) - 2; n >= 0; n-- {
		if r := &h.Revisions[n]; r.Status == Deployed && !r.RolledBack {
			candidates = append(candidates, r)
		}
	}
	return candidates
}

// Trimmed drops the oldest revisions that are past the limit. While the latest is not
// deployed, the newest one that is stays, and so does the one that a rollback would go to.
func (h History) Trimmed() History {
	spared := map[int]bool{}
	if latest := h.Latest(); latest != nil && latest.Status != Deployed && h.Keep > 0 {
		for _, r := range slices.Backward(h.Revisions) {
			if r.Status == Deployed {
				spared[r.Number] = true
				break
			}
		}
		if candidates := h.RollbackCandidates(); len(candidates) > 0 {
			spared[candidates[0].Number] = true
		}
		spared[latest.Number] = true
	}
	excess := len(h.Revisions) - h.Keep
	h.Revisions = slices.DeleteFunc(slices.Clone(h.Revisions), func(r Revision) bool {
		dropped := excess > 0 && !spared[r.Number]
		if dropped {
			excess--
		}
		return dropped
	})
	return h
}
