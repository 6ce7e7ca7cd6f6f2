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
	for _, record := range j.State().Resources {
		forms = append(forms, record.Form)
	}
	return forms
}
