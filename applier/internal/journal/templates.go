package journal

import (
	"bytes"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/state"
)

// Templates is what is recorded now of a workload's pod templates.
func (a Applying) Templates(id model.ObjectID) rollout.Templates {
	a.journal.mu.Lock()
	defer a.journal.mu.Unlock()
	templates := rollout.Templates{Key: a.journal.before.ObjectKey(id.Key)}
	if entry := a.entry(id); entry != nil {
		templates.Sent, templates.Ready = entry.SentTemplate, entry.ReadyTemplate
	}
	return templates
}

// SentTemplate records the pod template that the server stored, if the object is a workload that keeps revisions.
func (a Applying) SentTemplate(o *model.ObjectChange, written *kube.Object) {
	if !o.ID.Is(object.Revisioned...) {
		return
	}
	before := a.Templates(o.ID)
	after, seen := before.After(o.Live, written), before.Availability(o.Live)
	a.journal.edit(func() {
		for _, entry := range a.journal.entries[o.ID] {
			entry.SentTemplate, entry.ReadyTemplate = after.Sent, after.Ready
			if len(entry.Spans) == 0 && before.Sent != nil {
				// Nothing says when the earlier template came, but the previous revision had it.
				entry.Spans = state.Spans{{Since: a.journal.history.Last - 1, Template: before.Hash()}}
			}
			if entry.Spans = entry.Spans.See(before.Hash(), seen); !bytes.Equal(before.Hash(), after.Hash()) {
				entry.Spans = entry.Spans.Begin(after.Hash(), a.journal.history)
			}
		}
	})
}

// SawAvailable records that a wait found the workload's pods available.
func (a Applying) SawAvailable(id model.ObjectID) {
	template := a.Templates(id).Hash()
	a.journal.edit(func() {
		for _, entry := range a.journal.entries[id] {
			entry.Spans = entry.Spans.See(template, state.Available)
		}
	})
}
