package guard

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/cascade"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// verdict is what a change's effects mean.
type verdict struct {
	// protected is set if the change would take a protected object.
	protected *protection
	// needs names an object that stays, and that this one must stay for. The change is then not made.
	needs string
	// impossible says why the change cannot be made with any flag.
	impossible string
	// losses say why it needs --allow-data-loss.
	losses []string

	// cascade is what goes with it that the plan does not show already.
	cascade []*kube.Object
	// fields are those that others' instances of a CRD lose.
	fields []string
	// survivors lose their owner references first.
	survivors []cascade.Survivor
	// overridden are the objects that would stay, and that --allow-data-loss deletes with their Namespace or CRD.
	overridden []model.ObjectID
	// volumes are the UIDs of the stack's own PVCs in a Namespace that is destroyed.
	volumes []string
}

// refusal stops a change. subject tells refusals apart, so that each is shown once.
type refusal struct{ subject, prefix, message string }

func (e *refusal) Error() string { return e.message }

// protection is the loss of an object that a protected resource has.
type protection struct{ resource, harm string }

func (p *protection) refusal() *refusal {
	return &refusal{subject: p.resource, message: fmt.Sprintf("%s is protected, and this would %s; take protect off it, and apply that alone first", p.resource, p.harm)}
}

// refusal returns nil if the change may go ahead.
func (v verdict) refusal(q question, allowDataLoss bool) *refusal {
	why := v.impossible
	if len(v.losses) > 0 && !allowDataLoss {
		why = cmp.Or(why, strings.Join(v.losses, "; and ")+" (the same command with --allow-data-loss goes ahead)")
	}
	switch {
	case v.needs != "":
		return nil
	case v.protected != nil:
		return v.protected.refusal()
	case why == "":
		return nil
	}
	message := fmt.Sprintf("%s %s %s", q.gerund(), q.ID.Key, why)
	if !q.Since.IsZero() {
		message = "as it is now, " + message
	}
	return &refusal{subject: q.ID.Cluster + message, prefix: q.resource + ": ", message: message}
}

// note tells the plan's reader what the list of deleted objects does not.
func (v verdict) note() string {
	switch {
	case len(v.fields) > 0:
		return "this removes " + abridged(v.fields)
	case len(v.survivors) > 0:
		return "it is first removed as an owner of " + abridged(list.Map(v.survivors, func(s cascade.Survivor) string { return nameOf(s.Object) }))
	}
	return ""
}

func (v *verdict) addLoss(verb string, what []string) {
	if len(what) > 0 {
		v.losses = append(v.losses, verb+" "+abridged(what))
	}
}

func (v *verdict) addUnseen(u cascade.Unseen) {
	where := "in all namespaces"
	if u.Namespace != "" {
		where = "in the namespace " + u.Namespace
	}
	switch {
	case u.Verb == "":
		v.losses = append(v.losses, fmt.Sprintf("might delete %s, which cannot be listed now", u.Plural))
	case u.Owner:
		v.losses = append(v.losses, fmt.Sprintf("might delete PVCs, whose owners you may not read: that needs `%s` on %s %s", u.Verb, u.Plural, where))
	default:
		v.losses = append(v.losses, fmt.Sprintf("might affect %s, which you may not list: that needs `%s` on %[1]s %[3]s", u.Plural, u.Verb, where))
	}
}

func abridged(names []string) string {
	const most = 5
	if len(names) > most {
		names = append(names[:most:most], fmt.Sprintf("%d more", len(names)-most))
	}
	return strings.Join(names, ", ")
}

func nameOf(o *kube.Object) string { return object.KeyOf(o.Object).String() }

func names(objects []*kube.Object) []string { return list.Map(objects, nameOf) }
