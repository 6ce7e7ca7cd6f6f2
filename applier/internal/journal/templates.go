package journal

import (
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
)

// Templates is what is recorded now of a workload's pod templates.
func (a Applying) Templates(id model.ObjectID) rollout.Templates {
	a.journal.mu.Lock()
	defer a.journal.mu.Unlock()
	templates := rollout.Templates{Key: a.journal.before.Key}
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
	templates := a.Templates(o.ID).After(o.Live, written)
	a.journal.edit(func() {
		for _, entry := range a.journal.entries[o.ID] {
			entry.SentTemplate, entry.ReadyTemplate = templates.Sent, templates.Ready
		}
	})
}
