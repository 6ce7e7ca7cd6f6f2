package journal

import "github.com/alchemy/alchemy/internal/state"

// SetHistory replaces the index of revisions.
func (j *Journal) SetHistory(h state.History) { j.edit(func() { j.history = h }) }

// SetForms says where resources are stored. A form counts only while its resource is applied in full.
func (j *Journal) SetForms(forms map[string]*state.Form) {
	j.edit(func() {
		for id, form := range forms {
			if record := j.records[id]; record != nil {
				record.Form = form
			}
		}
	})
}

// Forms lists the forms that the state refers to now.
func (j *Journal) Forms() (forms []*state.Form) {
	j.mu.Lock()
	defer j.mu.Unlock()
	holdsObjects := map[string]bool{}
	for _, holders := range j.claims {
		for id := range holders {
			holdsObjects[id] = true
		}
	}
	for id, record := range j.records {
		if isSaved(id, record, holdsObjects[id]) {
			forms = append(forms, record.Form)
		}
	}
	return forms
}
