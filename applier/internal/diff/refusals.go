package diff

import (
	"errors"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// decide decides what the refused dry runs mean for the resource.
func (p preflight) decide() {
	r, risky, stuck := p.resource, isRisky(p.resource), isStuck(p.resource)
	var errs []error
	skippable := false
	for _, o := range r.Objects {
		switch err, webhook := o.DryRunErr, p.obstacles.webhookBehind(o.DryRunErr); {
		case o.Refused != nil:
			errs = append(errs, o.Wrap(o.Refused))
		case err == nil, p.quotaIsFreed(o):
		case webhook != nil:
			webhook.First, o.Unverified = true, true
		case p.mayPassLater(o) || p.Request.NoPreflight:
			o.Unverified = true
		case kube.IsFinal(err), kube.IsNamespaceTerminating(err), risky && p.Replan != nil:
			errs, skippable = append(errs, o.Wrap(model.Explain(err))), risky
		case stuck:
			errs = append(errs, o.Wrap(err))
		default:
			// It may pass, as a right that is still on its way does. The real request is retried.
			o.Unverified = true
			r.Warn("%s could not be tried: %v", o.ID.Key, err)
		}
	}
	r.Refused = errors.Join(errs...)
	if skippable {
		r.Refused = fmt.Errorf("%w\nnothing of %s was written or deleted (--no-preflight skips this check)", r.Refused, r.ID)
	}
	existsUntried := slices.ContainsFunc(r.Objects, func(o *model.ObjectChange) bool { return o.Unverified && o.Action != model.Create })
	r.Tentative = r.Tentative || (r.Refused == nil && r.Unverified() && (risky || existsUntried))
}

// isStuck reports whether each write that the resource needs has failed its dry run for all of the retry time.
// The real requests would only wait as long again. Any other write might repair the cause, such as a webhook's own Deployment.
func isStuck(r *model.ResourceChange) bool {
	return !slices.ContainsFunc(r.Objects, func(o *model.ObjectChange) bool { return o.Action != model.None && !kube.WasRetried(o.DryRunErr) })
}

// mayPassLater reports whether a refusal may be owed to something that this run has yet to make, change or learn.
func (p preflight) mayPassLater(o *model.ObjectChange) bool {
	if o.Body.HasPlaceholders() || p.Wanted.Definition(o.ID).Outstanding() {
		return true
	}
	// What admission and authorization look up never makes the object malformed.
	if kube.IsFinal(o.DryRunErr) {
		return kube.IsFromWebhook(o.DryRunErr) && p.resource.FollowsChange
	}
	body := o.Body.Content()
	role := object.Key{Group: object.Role.Group, Kind: object.Field[string](body, "roleRef", "kind"), Name: object.Field[string](body, "roleRef", "name")}
	if role.Is(object.Role) {
		role.Namespace = o.ID.Namespace
	}
	account := object.Key{Kind: object.ServiceAccount.Kind, Namespace: o.ID.Namespace, Name: object.Field[string](body, "spec", "serviceAccountName")}
	return slices.ContainsFunc([]object.Key{o.ID.NamespaceID().Key, role, account}, func(key object.Key) bool {
		return p.Wanted.Write(model.ObjectID{Cluster: o.ID.Cluster, Key: key}).Outstanding()
	})
}

// quotaIsFreed reports whether the refusal is of a quota that an object which goes first is holding.
func (p preflight) quotaIsFreed(o *model.ObjectChange) bool {
	return kube.IsOverQuota(o.DryRunErr) && (o.Action == model.Recreate || slices.ContainsFunc(p.resource.Prunes(), func(m *model.Removal) bool {
		return m.Deletes() && m.ID.GroupKind() == o.ID.GroupKind() && m.ID.Namespace == o.ID.Namespace
	}))
}
