package journal

import (
	"maps"
	"slices"

	"github.com/alchemy/alchemy/internal/state"
)

// SetHistory replaces the index of revisions.
func (j *Journal) SetHistory(h state.History) { j.edit(func() { j.history = h }) }

// SetDataRefs says where resources are stored. A form counts only while its resource is applied in full.
func (j *Journal) SetDataRefs(refs map[string]*state.DataRef) {
	j.edit(func() {
		for id, ref := range refs {
			if record := j.records[id]; record != nil {
				if ref == nil || record.DataRef == nil || *ref != *record.DataRef {
					record.StoredFingerprint = ""
				}
				record.DataRef = ref
			}
		}
	})
}

// SecretSwitches names the charts in which, as last applied, a secret decides which objects or fields there are.
func (j *Journal) SecretSwitches() (ids []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(j.records)) {
		if render := j.records[id].LastRender(); render != nil && render.SecretSwitches {
			ids = append(ids, id)
		}
	}
	return ids
}

// DataRefs lists the forms that the state refers to now.
func (j *Journal) DataRefs() (refs []*state.DataRef) {
	j.mu.Lock()
	defer j.mu.Unlock()
	holdsObjects := map[string]bool{}
	for _, entries := range j.entries {
		for id := range entries {
			holdsObjects[id] = true
		}
	}
	for id, record := range j.records {
		if isSaved(id, record, holdsObjects[id]) {
			refs = append(refs, record.DataRef)
		}
	}
	return refs
}
