package diff

import (
	"fmt"

	"github.com/alchemy/alchemy/applier/internal/keep"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// workAround plans the steps that the dry run found. A swap deletes the StatefulSet for a moment, so the rules for deletes hold.
func (p preflight) workAround(o *model.ObjectChange, answer model.DryRun) {
	o.Workaround, o.Note = answer.Workaround, answer.Note
	if o.Workaround != model.SwapStatefulSet {
		return
	}
	p.ask.Others = p.Observed.Others == nil
	if reason := p.rules().Reason(keep.ForSwap(o.DesiredObject, o.Live), p.Observed.Others); reason.Applies() {
		o.Workaround, o.Note, o.Refused = 0, "", fmt.Errorf("it must be replaced to take this change, and %s", reason.NoRecreate())
	}
	if !model.HasReplicas(o.Body.Content()) && (o.Autoscaled || !managers.OwnsReplicas(o.Live)) {
		o.KeptReplicas = new(object.Field[int64](o.Live.Object, "spec", "replicas"))
	}
}
