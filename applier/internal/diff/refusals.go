package diff

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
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
		case takesOverUnseenRelease(r, o):
			errs = append(errs, o.Wrap(fmt.Errorf("it belongs to Helm's release, and a takeover needs `list` on Secrets in %s to read Helm's record", r.Spec.Namespace)))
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
			// It may pass, as when a new permission has not propagated yet. The real request is retried.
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

// takesOverUnseenRelease reports whether an upgrade of Helm's release would be rendered as an install, and run the wrong hooks.
func takesOverUnseenRelease(r *model.ResourceChange, o *model.ObjectChange) bool {
	return r.Release != nil && r.Release.HelmHidden && !r.Release.IsUpgrade && o.Adopts && o.Live.GetAnnotations()["meta.helm.sh/release-name"] == r.Spec.Chart.ReleaseName
}

// isDenial reports whether validation, a webhook or an admission policy looked at the object and refused it.
func isDenial(err error) bool {
	return err != nil && (apierrors.IsInvalid(err) || strings.Contains(err.Error(), "denied the request") || strings.Contains(err.Error(), "denied request"))
}

// leaveUnaccepted sets aside the custom resources that their CRD no longer accepts, in a run that leaves CRDs as they are.
func (p preflight) leaveUnaccepted() {
	r := p.resource
	r.Objects = list.Filter(r.Objects, func(o *model.ObjectChange) bool {
		if r.Scope != model.Whole || !o.ID.IsCustom() || p.mayPassLater(o) {
			return true
		}
		removes := slices.ContainsFunc(o.Differences, func(d fields.Difference) bool { return d.After == nil })
		var why string
		switch {
		case kube.IsFinal(o.DryRunErr) && !kube.IsFromWebhook(o.DryRunErr):
			why = o.DryRunErr.Error()
		case o.HasUnknownFields && (removes || o.Refused != nil || o.Action == model.Recreate):
			why = "it has fields that the CRD no longer defines"
		default:
			return true
		}
		r.Left = append(slices.Clone(r.Left), model.LeftObject{DesiredObject: o.DesiredObject, Note: model.NotAccepted + why, Mark: r.Spec.Fingerprint})
		r.Warn("%s is %s%s", o.ID.Key, model.NotAccepted, why)
		return false
	})
}

// isStuck reports whether each write that the resource needs has failed its dry run for all of the retry time.
// The real requests would only wait as long again. Any other write might repair the cause, such as a webhook's own Deployment.
func isStuck(r *model.ResourceChange) bool {
	return !slices.ContainsFunc(r.Objects, func(o *model.ObjectChange) bool { return o.Action != model.None && !kube.WasRetried(o.DryRunErr) })
}

// mayPassLater reports whether a refusal may be owed to something that this run has yet to create, change or learn.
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
