package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Restore describes a state whose Secret was created again from a backup since it was last saved.
type Restore struct {
	// Managers are the Secret's field managers, which show the tool that restored it.
	Managers []string `json:"managers,omitempty"`
}

// restoreOf returns nil if head is the Secret that the state was saved in.
func restoreOf(s *State, head *kube.Object) *Restore {
	restore, written := &Restore{}, false
	for _, m := range head.GetManagedFields() {
		restore.Managers = append(restore.Managers, m.Manager)
		// The server takes the two times of a create one after the other, in whole seconds.
		written = written || m.Manager == kube.FieldManager && m.Time != nil && head.GetCreationTimestamp().Sub(m.Time.Time) <= time.Second
	}
	// Without a recorded UID, the sign of a restore is that Alchemy has not written the Secret since it was created.
	if s.SecretUID == string(head.GetUID()) || s.SecretUID == "" && written {
		return nil
	}
	return restore
}

// Includes reports whether an object looks like part of the restore: it came back with its
// field managers or with none, or the tool that restored the state created it.
func (r *Restore) Includes(live *kube.Object) bool {
	managers := slices.DeleteFunc(live.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool { return m.Subresource != "" })
	return len(managers) == 0 || slices.ContainsFunc(managers, func(m metav1.ManagedFieldsEntry) bool {
		return m.Manager == kube.FieldManager || slices.Contains(r.Managers, m.Manager)
	})
}

// WasHome reports whether a record is of the cluster that holds the state, or of one that held it before.
func (s *State) WasHome(c Cluster) bool {
	return s.Home != (Cluster{}) && c.Same(s.Home) || slices.ContainsFunc(s.FormerHomes, c.Same)
}

// Rehome records that the state was found in the given cluster. What it recorded in
// the cluster that held it is now in that one, whether that is a new address or a copy.
func (s *State) Rehome(found Cluster) {
	before := s.Home
	if before == (Cluster{}) {
		s.Home = found
		return
	}
	isCopy := s.Restored != nil && !before.Same(found)
	if before.UID != "" && found.UID != "" {
		isCopy = before.UID != found.UID
	}
	if !isCopy {
		found.UID = cmp.Or(found.UID, before.UID)
	}
	if s.Home = found; before.Same(found) && before.Server == found.Server && before.CAHash == found.CAHash {
		return
	}
	if !before.Same(found) {
		s.FormerHomes = append(slices.DeleteFunc(s.FormerHomes, func(c Cluster) bool { return c.Same(before) || c.Same(found) }), before)
	}
	if isCopy {
		s.markCopied(before, found)
	}
	for n, key := range s.History.Keys {
		if key.Cluster.Same(before) {
			s.History.Keys[n].Cluster = found
		}
	}
	label := s.labelOf(before)
	if label == "" {
		return
	}
	moved := found
	if old := s.Clusters[label]; !isCopy && old.Account != "" && found.Account == "" {
		// Only an EKS route leads to the cloud resources.
		moved.Account, moved.Connection = old.Account, old.Connection
	}
	delete(s.Clusters, label)
	if existing := s.labelOf(found); existing != "" {
		s.relabel(label, existing)
	} else {
		s.Clusters[label] = moved
	}
}

// markCopied marks what the restore did not copy, since it is in neither cluster. The cloud resources stay the original's.
func (s *State) markCopied(original, found Cluster) {
	isThird := func(c Cluster) bool { return !c.Same(original) && !c.Same(found) }
	for _, r := range s.Resources {
		r.Cloud = slices.DeleteFunc(r.Cloud, func(entry CloudEntry) bool { return !s.Clusters[entry.Cluster].Same(found) })
		for _, entry := range r.Objects {
			entry.Copied = isThird(s.Clusters[entry.Cluster])
		}
	}
	for n, key := range s.History.Keys {
		s.History.Keys[n].Copied = isThird(key.Cluster)
	}
}

// labelOf is the state's label for a cluster, or "".
func (s *State) labelOf(c Cluster) string {
	for _, label := range slices.Sorted(maps.Keys(s.Clusters)) {
		if s.Clusters[label].Same(c) {
			return label
		}
	}
	return ""
}

// relabel merges what is recorded under one cluster's label into another's.
func (s *State) relabel(from, to string) {
	for _, r := range s.Resources {
		if r.Cluster == from {
			r.Cluster = to
		}
		var entries []*Entry
		for _, entry := range r.Objects {
			if entry.Cluster != from || r.entry(to, entry.Key) == nil {
				entries = append(entries, entry)
			}
		}
		for _, entry := range entries {
			if entry.Cluster == from {
				entry.Cluster = to
			}
		}
		r.Objects = entries
		for n := range r.Cloud {
			if r.Cloud[n].Cluster == from {
				r.Cloud[n].Cluster = to
			}
		}
	}
}

func (r *Resource) entry(label string, key object.Key) *Entry {
	if i := slices.IndexFunc(r.Objects, func(entry *Entry) bool { return entry.Cluster == label && entry.Key == key }); i >= 0 {
		return r.Objects[i]
	}
	return nil
}

// Locate says where one of the state's clusters is, for another stack that found the state in the cluster holder.
func (s *State) Locate(label string, holder Cluster) Cluster {
	c := s.Clusters[label]
	isHome := c.Same(s.Home)
	if s.Home == (Cluster{}) {
		// An earlier release did not record it.
		isHome = len(s.Clusters) == 1 && (s.Restored != nil || c.CAHash == holder.CAHash && (c.UID == "" || holder.UID == ""))
	}
	if isHome {
		return holder
	}
	return c
}
