package applier

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/state"
)

// departure is a claim that a resource gives up.
type departure struct {
	place
	resource string
	claim    state.Claim

	// site is nil if the cluster is gone or cannot be reached. obstacle says why the object cannot be dealt with.
	site     *site
	gone     bool
	obstacle error
	// ref has no Plural if the kind is gone.
	ref  kube.Ref
	live *kube.Object
	// spared is why the object is let go and not deleted.
	spared  string
	cascade []ObjectRef
	warning string
	// ports are the node ports that it holds, and blamed is set if it refused a trial.
	ports  []int64
	blamed atomic.Bool

	// announced is when the state first showed the claim as leaving.
	announced time.Time
	mu        sync.Mutex
	handled   bool
	// lingering is the object, while the wait for its accepted delete is put off.
	lingering *kube.Object
}

func newDeparture(id string, claim *state.Claim) *departure {
	return &departure{place: placeOf(claim), resource: id, claim: *claim}
}

// deletes reports whether an object will really go.
func (d *departure) deletes() bool { return d.obstacle == nil && d.spared == "" && d.live != nil }

// departures lists every claim that the run gives up.
func (r *run) departures() []*departure {
	leaving := slices.Clone(r.departed)
	for _, s := range r.steps {
		leaving = append(leaving, s.leaving...)
	}
	return leaving
}

// tolerated reports whether an unreachable cluster is only a warning. The claim then stays.
func (r *run) tolerated(d *departure) bool {
	oldGeneration := d.claim.Old && r.purpose != destroying
	return errors.Is(d.obstacle, cluster.ErrUnreachable) && (oldGeneration || r.before.Resources[d.resource].SkipUnreachable)
}

// managedByAlchemy reports whether any of the object's fields is Alchemy's.
func managedByAlchemy(live *kube.Object) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool { return m.Manager == kube.FieldManager })
}

// isOurs tells the recorded object from one that someone else has made under its name.
func isOurs(claim *state.Claim, live *kube.Object) bool {
	if claim.UID == string(live.GetUID()) || managedByAlchemy(live) {
		return true
	}
	// An object with no fields, such as a bare Namespace, has no manager, though controllers may write its status.
	return claim.UID == "" && !slices.ContainsFunc(live.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool { return m.Subresource == "" })
}
