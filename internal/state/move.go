package state

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Receive adds copies of another state's records, and with history its revisions too. Both states are in one cluster.
// Receiving the same records again changes nothing. After an error, s must not be saved.
func (s *State) Receive(from *State, ids []string, history bool) error {
	s.receiveKeys(from, ids)
	for _, c := range from.FormerHomes {
		if !slices.Contains(s.FormerHomes, c) {
			s.FormerHomes = append(s.FormerHomes, c)
		}
	}
	s.History.MarkMoved(slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return s.Resources[id] != nil }))
	if history {
		earlier := from.History
		earlier.MarkMoved(slices.DeleteFunc(s.IDs(), func(id string) bool { return from.Resources[id] != nil }))
		s.prependHistory(earlier)
	}
	for _, id := range ids {
		if len(from.Resources[id].Cloud) > 0 && (s.Stack != from.Stack || s.Stage != from.Stage) {
			return fmt.Errorf("%s cannot move to another stack or stage: its cloud resources are named and tagged after this one. Move the others by id", id)
		}
		moved, own := s.copyOf(from, id, history), s.Resources[id]
		if own == nil {
			s.Resources[id] = moved
		} else if !own.merge(moved) {
			return fmt.Errorf("both stacks have a resource %s, with different objects: give one of them another id, and apply that first", id)
		}
	}
	return nil
}

// copyOf returns a record of from in the terms of s.
func (s *State) copyOf(from *State, id string, history bool) *Resource {
	r := *from.Resources[id]
	r.Cluster, r.Objects, r.Cloud = s.addCluster(from.Clusters[r.Cluster]), slices.Clone(r.Objects), slices.Clone(r.Cloud)
	for n := range r.Cloud {
		r.Cloud[n].Cluster = s.addCluster(from.Clusters[r.Cloud[n].Cluster])
	}
	if r.Release != nil && !bytes.Equal(s.ReleaseKey(r.Identity), from.ReleaseKey(r.Identity)) {
		r.Release = new(*r.Release)
		r.Release.Render = nil
	}
	for n := range r.Objects {
		entry := *r.Objects[n]
		entry.Cluster = s.addCluster(from.Clusters[entry.Cluster])
		rekeyed := !bytes.Equal(s.ObjectKey(entry.Key), from.ObjectKey(entry.Key)) // both states have the object
		if rekeyed {
			entry.Digest, entry.LiveDigest, entry.Generated, entry.SentTemplate, entry.ReadyTemplate = "", "", nil, nil, nil
		}
		if rekeyed && r.Release != nil && entry.Is(object.Secret) {
			entry.Provenance = Unrecorded
		}
		if rekeyed || !history {
			entry.Spans = nil
		}
		r.Objects[n] = &entry
	}
	return &r
}

func (s *State) addCluster(c Cluster) string {
	label := s.labelOf(c)
	for n := 1; label == ""; n++ {
		if _, taken := s.Clusters[fmt.Sprint("c", n)]; !taken {
			label = fmt.Sprint("c", n)
			s.Clusters[label] = c
		}
	}
	return label
}

// merge adds the entries of a record of the same resource, such as one whose objects were adopted.
// It reports false if the other is a different resource that only has the same id.
func (r *Resource) merge(other *Resource) bool {
	missing := slices.DeleteFunc(slices.Clone(other.Objects), func(entry *Entry) bool { return r.entry(entry.Cluster, entry.Key) != nil })
	if r.Kind != other.Kind || r.Identity != other.Identity || len(missing) > 0 && len(missing) == len(other.Objects) {
		return false
	}
	r.Objects, r.Protect = append(r.Objects, missing...), r.Protect || other.Protect
	if len(missing) > 0 {
		r.Reapply = Incomplete // the next apply finds out whether it still has them
	}
	for _, entry := range other.Cloud {
		if !slices.ContainsFunc(r.Cloud, entry.Same) {
			r.Cloud = append(r.Cloud, entry)
		}
	}
	return true
}

// MarkMoved notes in each revision that these resources have changed states since. It changes no other copy of the history.
func (h *History) MarkMoved(ids []string) {
	h.Revisions = slices.Clone(h.Revisions)
	for n, r := range h.Revisions {
		h.Revisions[n].Moved = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Moved, ids))))
	}
}

// prependHistory puts another state's revisions before this one's, which get the numbers after them.
func (s *State) prependHistory(earlier History) {
	latest := earlier.Latest()
	if latest == nil || slices.ContainsFunc(s.History.Revisions, func(r Revision) bool { return r.Plan == latest.Plan && r.Started.Equal(latest.Started) }) {
		return
	}
	own := s.History
	if own.Last == 0 {
		s.History = earlier
		return
	}
	s.History.Last, s.History.Revisions = earlier.Last+own.Last, slices.Clone(earlier.Revisions)
	s.History.SecretParams = slices.Compact(slices.Sorted(slices.Values(slices.Concat(own.SecretParams, earlier.SecretParams))))
	for _, r := range own.Revisions {
		if r.Number += earlier.Last; r.RollbackTo != 0 {
			r.RollbackTo += earlier.Last
		}
		s.History.Revisions = append(s.History.Revisions, r)
	}
	for _, r := range s.Resources {
		for _, entry := range r.Objects {
			for n := range entry.Spans {
				entry.Spans[n].Since += earlier.Last
			}
		}
	}
}
