package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
)

// addWarnings adds the warnings that need no further look at the cluster.
func addWarnings(in Input, r *model.ResourceChange) {
	if r.Scope != model.Whole {
		return
	}
	warnOfTakeover(in, r)
	for _, o := range r.Objects {
		if o.Autoscaled && model.HasReplicas(o.Body.Content()) && !o.Ignore.Keeps("spec.replicas") {
			r.Warn("%s has an autoscaler, and the replicas that are sent overwrite its count", o.ID.Key)
		}
	}
}

// warnOfTakeover says what stays Helm's, and how to keep Helm from deleting the rest.
func warnOfTakeover(in Input, r *model.ResourceChange) {
	if r.Release == nil || r.Release.HelmObjects == nil || r.Pending {
		return
	}
	var leftOut []string
	for _, key := range r.Release.HelmObjects {
		wantedIn := func(namespace string) bool {
			id := model.ObjectID{Cluster: r.Cluster.Label, Key: key}
			id.Namespace = namespace
			return in.Wanted.Has(id)
		}
		if !wantedIn(cmp.Or(key.Namespace, r.Spec.Namespace)) && !wantedIn("") {
			leftOut = append(leftOut, key.String())
		}
	}
	if len(leftOut) > 0 {
		r.Warn("the stack leaves out these objects of Helm's release, and they stay: %s", strings.Join(leftOut, ", "))
	}
	r.WarnOfHelmRecord("this takes over the release from Helm")
}

// waivedRules lists the policy rules that do not hold for all of the resources.
func waivedRules(changes *model.ChangeSet) (notes []string) {
	waived := map[string][]string{}
	for _, r := range list.Filter(changes.Resources, func(r *model.ResourceChange) bool { return r.Scope != model.Unselected }) {
		for _, rule := range r.Spec.Exempt {
			waived[rule] = append(waived[rule], r.ID)
		}
	}
	for _, rule := range slices.Sorted(maps.Keys(waived)) {
		notes = append(notes, fmt.Sprintf("the rule %s is waived for %s", rule, strings.Join(waived[rule], ", ")))
	}
	return notes
}
