package applier

import (
	"slices"

	"github.com/alchemy/alchemy/applier/internal/model"
)

// describeRemovals sets Cluster and Kept on the objects that leave or are recreated.
func (s *session) describeRemovals(c *Changes, changes *model.ChangeSet) {
	labels, removals := map[string]string{}, map[string][]*model.Removal{}
	clusters := map[string]bool{}
	for label := range s.recorded.Clusters {
		clusters[label] = true
	}
	for _, r := range changes.Resources {
		if removals[r.ID] = r.Removals; r.Scope != model.Unselected && r.MayMakeObjects() {
			labels[r.ID], clusters[r.Cluster.Label] = r.Cluster.Label, true
		}
	}
	for _, r := range changes.RemovedResources {
		removals[r.ID] = r.Removals
	}
	name := func(label string) string {
		if len(clusters) < 2 {
			return ""
		}
		return s.clusters.Name(label)
	}
	for _, r := range c.Resources {
		// A resource's removals are the last of its objects.
		leaving := slices.Concat(model.InDeleteOrder(removals[r.ID])...)
		staying := len(r.Objects) - len(leaving)
		for i := range r.Objects {
			switch o := &r.Objects[i]; {
			case i >= staying:
				m := leaving[i-staying]
				o.Cluster, o.Kept = name(m.ID.Cluster), m.Kept.Applies() && m.Kept.Cause != model.ClusterGone && m.TakenBy == "" && !m.Skipped && m.Err == nil
			case o.Action == Recreate:
				o.Cluster = name(labels[r.ID])
			}
		}
	}
}
