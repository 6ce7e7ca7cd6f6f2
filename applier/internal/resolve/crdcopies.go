package resolve

import (
	"slices"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// crdCopy is one chart's copy of a CRD.
type crdCopy struct {
	chart *model.DesiredResource
	// object is nil if the chart was not rendered.
	object *model.DesiredObject
	digest string
	// installed means that the state records this chart's copy as the one in the cluster.
	installed bool
}

// chooseCRDCopies settles which copy is used where the crds folders of several charts differ. As with Helm, it is that of
// the chart that installed the CRD, or else of the first. It returns the charts that others must follow for such a CRD.
func chooseCRDCopies(resources []*model.DesiredResource) (providers map[string][]string) {
	providers = map[string][]string{}
	for _, copies := range crdCopies(resources) {
		used := copies[max(0, slices.IndexFunc(copies, func(c crdCopy) bool { return c.installed }))]
		for _, c := range copies {
			if c.object != nil && c.chart != used.chart && c.digest != used.digest {
				leaveCopy(c.chart, c.object.ID, "its copy in crds/ differs, and that of "+used.chart.ID+" is used")
				providers[c.chart.ID] = append(providers[c.chart.ID], used.chart.ID)
			}
		}
	}
	return providers
}

// crdCopies lists the copies of each CRD, in the plan's order.
func crdCopies(resources []*model.DesiredResource) map[model.ObjectID][]crdCopy {
	copies := map[model.ObjectID][]crdCopy{}
	for _, r := range list.Filter(resources, func(r *model.DesiredResource) bool { return r.Spec.Chart != nil }) {
		installed := map[model.ObjectID]string{}
		for _, entry := range r.Entries() {
			if entry.Is(object.CRD) && entry.UID != "" && entry.Digest != "" {
				installed[model.IDOf(entry)] = entry.Digest
			}
		}
		for _, o := range slices.Concat(r.Objects, list.Map(r.Left, func(o model.LeftObject) *model.DesiredObject { return o.DesiredObject })) {
			if o.InCRDsFolder && o.ID.Is(object.CRD) {
				copies[o.ID] = append(copies[o.ID], crdCopy{r, o, o.Digest, installed[o.ID] != ""})
			}
			delete(installed, o.ID)
		}
		for id, digest := range installed {
			if r.Scope != model.Whole || r.Pending {
				copies[id] = append(copies[id], crdCopy{r, nil, digest, true})
			}
		}
	}
	return copies
}

// leaveCopy keeps the chart's entry for the CRD, but does not write its copy. The entry has no digest, so it conflicts with no other.
func leaveCopy(r *model.DesiredResource, id model.ObjectID, note string) {
	for _, o := range list.Filter(r.Objects, func(o *model.DesiredObject) bool { return o.ID == id }) {
		r.Left = append(r.Left, model.LeftObject{DesiredObject: o, Mark: r.Spec.Fingerprint})
	}
	r.Objects = list.Filter(r.Objects, func(o *model.DesiredObject) bool { return o.ID != id })
	for n, o := range r.Left {
		if o.ID == id {
			r.Left[n].DesiredObject, r.Left[n].Note, r.Left[n].UnusedCopy = new(*o.DesiredObject), note, true
			r.Left[n].Digest = ""
		}
	}
	if r.Scope == model.Whole {
		r.Note("%s: %s", id.Key, note)
	}
}
