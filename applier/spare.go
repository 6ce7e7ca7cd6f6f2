package applier

import (
	"cmp"
	"slices"

	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/internal/state"
)

// Each function here is one reason not to delete. It returns the reason, or "".

// sparedByRecord has the reasons that need no look at the cluster.
func (r *run) sparedByRecord(d *departure) string {
	return cmp.Or(r.stillWanted(d), retained(d), builtinNamespace(d), r.stateNamespace(d))
}

// spared has all of the reasons.
func (r *run) spared(d *departure, others others) string {
	return cmp.Or(r.sparedByRecord(d), keptByAnnotation(d), neverAdopted(d), someoneElses(d), r.heldElsewhere(d, others))
}

func (r *run) stillWanted(d *departure) string {
	id := r.wanted.byUID(d.claim.UID)
	if ids := r.wanted.by(d.place); len(ids) > 0 {
		id = ids[0]
	}
	if id == "" {
		return ""
	}
	return "kept: " + id + " has it"
}

const reasonRetained = "let go: it is retained"

func retained(d *departure) string { return reasonIf(d.claim.Keep, reasonRetained) }

func hasKeepPolicy(o *kube.Object) bool {
	return o != nil && object.Field[string](o.Object, "metadata", "annotations", "helm.sh/resource-policy") == "keep"
}

func keptByAnnotation(d *departure) string { return reasonIf(hasKeepPolicy(d.live), reasonRetained) }

func builtinNamespace(d *departure) string {
	builtin := []string{"default", "kube-system", "kube-public", "kube-node-lease"}
	return reasonIf(d.Is(object.Namespace) && slices.Contains(builtin, d.Name), "let go: it is built into the cluster")
}

func (r *run) holdsState(at place) bool {
	return at == place{r.home.label, object.NamespaceKey(r.stack.State.Namespace)}
}

func (r *run) stateNamespace(d *departure) string {
	return reasonIf(r.purpose != destroying && r.holdsState(d.place), "let go: it holds the state")
}

const reasonNeverAdopted = "let go: its adoption was never applied"

func neverAdopted(d *departure) string {
	unapplied := d.claim.Phase == state.Joining || (d.claim.Phase == state.Adopting && d.live != nil && !managedByAlchemy(d.live))
	return reasonIf(unapplied, reasonNeverAdopted)
}

const reasonSomeoneElses = "left: someone else has since made it under the same name"

func someoneElses(d *departure) string {
	return reasonIf(d.live != nil && !isOurs(&d.claim, d.live), reasonSomeoneElses)
}

func (r *run) heldElsewhere(d *departure, others others) string {
	for _, other := range others.on(r.sites.record(d.cluster), d.Key) {
		if !other.leaving {
			return "kept: " + other.String() + " has it"
		}
	}
	return ""
}

func reasonIf(applies bool, reason string) string {
	if applies {
		return reason
	}
	return ""
}
