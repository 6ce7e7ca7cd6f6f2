package model

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// Recorded is the state as a run read it, with its claims indexed by object.
type Recorded struct {
	*state.State
	// StateNamespace is the Namespace that holds the state.
	StateNamespace ObjectID
	holders        map[ObjectID][]Holder
	images         map[string]string
}

// Holder is one resource's claim on an object.
type Holder struct {
	Resource string
	*state.Claim
}

// NewRecorded indexes a state.
func NewRecorded(s *state.State, stateNamespace ObjectID) *Recorded {
	r := &Recorded{State: s, StateNamespace: stateNamespace, holders: map[ObjectID][]Holder{}, images: map[string]string{}}
	for _, id := range s.IDs() {
		if built := s.Resources[id].Image; built != nil {
			r.images[built.Fingerprint] = built.Reference
		}
		for _, claim := range s.Resources[id].Objects {
			r.holders[IDOf(claim)] = append(r.holders[IDOf(claim)], Holder{id, claim})
		}
	}
	return r
}

// Holders lists the claims on an object.
func (r *Recorded) Holders(id ObjectID) []Holder { return r.holders[id] }

// ClaimBy is one resource's claim on an object, or nil.
func (r *Recorded) ClaimBy(resource string, id ObjectID) *state.Claim {
	for _, holder := range r.holders[id] {
		if holder.Resource == resource {
			return holder.Claim
		}
	}
	return nil
}

// Image is the reference of the recorded image with that fingerprint, or "".
func (r *Recorded) Image(fingerprint string) string { return r.images[fingerprint] }

// HasAny reports whether some recorded object passes the test.
func (r *Recorded) HasAny(test func(ObjectID) bool) bool {
	for id := range r.holders {
		if test(id) {
			return true
		}
	}
	return false
}

// ObjectCount is how many objects are recorded.
func (r *Recorded) ObjectCount() int { return len(r.holders) }

// Claim is what the stack knows of an object, by whichever resource, or nil.
func (r *Recorded) Claim(id ObjectID) *state.Claim {
	var best *state.Claim
	sending := false
	for _, holder := range r.holders[id] {
		if best == nil || best.UID == "" || best.IsAdoption() {
			best = holder.Claim
		}
		sending = sending || holder.Sending
	}
	if sending && !best.Sending {
		best = new(*best)
		best.Sending = true
	}
	return best
}

// Digest is a digest that gives no way to guess a secret in the content.
func (r *Recorded) Digest(content map[string]any) string {
	encoded, _ := json.Marshal(content) // it came from JSON
	return r.DigestOf(encoded, []byte("\n"))
}

// DigestOf is Digest for bytes.
func (r *Recorded) DigestOf(parts ...[]byte) string {
	mac := hmac.New(sha256.New, r.Key)
	for _, part := range parts {
		mac.Write(part)
	}
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

// Order is the order in which the recorded resources would be applied, and its edges, inferred ones too.
func (r *Recorded) Order() ([]string, map[string][]string) {
	ids, written := r.IDs(), map[string][]string{}
	for id, record := range r.Resources {
		written[id] = record.DependsOn
	}
	// Records written by different runs may form a cycle, or name a resource that is gone.
	placed := map[string]bool{}
	var made []object.Made
	for _, id := range object.Order(ids, written) {
		written[id] = list.Filter(written[id], func(first string) bool { return placed[first] })
		placed[id] = true
		for _, claim := range r.Resources[id].Objects {
			made = append(made, object.Made{Resource: id, Cluster: claim.Cluster, Key: claim.Key, Defines: claim.Defines})
		}
	}
	edges := object.Relate(written, made).Edges
	return object.Order(ids, edges), edges
}
