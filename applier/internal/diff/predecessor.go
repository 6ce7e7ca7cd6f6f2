package diff

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// mostPredecessors limits the dry runs for one refused object.
const mostPredecessors = 8

// findPredecessors finds the new objects that are refused only because of one that the run deletes, as with two Ingresses for one host.
// Such a body passes under the old object's name, which also shows that the old object could be restored.
// triesAll means that the dry run of every creation has been asked for already.
func (p preflight) findPredecessors(triesAll bool) {
	if p.Request.NoPreflight {
		return
	}
	for _, o := range p.resource.Objects {
		if o.Action != model.Create || o.Live != nil || o.Hook != nil || o.ID.CanLoseData() || o.Body.HasPlaceholders() {
			continue
		}
		candidates := p.obstacles.ofKind(o.ID)
		if len(candidates) == 0 || o.Ref.Version != o.Version || p.Wanted.Write(o.ID.NamespaceID()).Absent {
			continue
		}
		if _, answered := p.Observed.DryRuns[model.DryRunKey{Object: o.DesiredObject, Kind: model.TryCreate}]; triesAll && !answered {
			continue
		}
		answer, _ := p.dryRun(o, model.TryCreate)
		overQuota := kube.IsOverQuota(answer.Err) && !p.quotaIsFreed(o)
		if !overQuota && !mayBeAClash(answer.Err) {
			continue
		}
		for _, m := range likeliest(o, candidates) {
			key := model.DryRunKey{Object: o.DesiredObject, Kind: model.TryRecreate, As: m.ID.Name}
			renamed, answered := p.Observed.DryRuns[key]
			if !answered {
				p.ask.DryRuns = append(p.ask.DryRuns, model.DryRunRequest{DryRunKey: key, Lenient: o.Index == model.FromChart})
			} else if renamed.Err == nil && o.Predecessor == nil && !p.obstacles.freeQuota[m] {
				p.obstacles.freeQuota[m] = overQuota
				o.Predecessor, o.DryRunErr = &model.Predecessor{Removal: m, Refusal: answer.Err}, nil
				o.Note = "the server refuses it beside " + m.ID.String() + ", which is deleted first, and restored if this fails"
			}
		}
	}
}

// mayBeAClash is false if the server rejects the name itself.
func mayBeAClash(refusal error) bool {
	return (kube.IsFinal(refusal) || kube.IsFromWebhook(refusal)) &&
		!slices.ContainsFunc(kube.Causes(refusal), func(cause metav1.StatusCause) bool { return cause.Field == "metadata.name" })
}

// likeliest puts the resource's own removals first, and then those whose names share the longest ends with the object's.
func likeliest(o *model.ObjectChange, candidates []*model.Removal) []*model.Removal {
	likeness := func(m *model.Removal) (score int) {
		a, b := o.ID.Name, m.ID.Name
		for n := 0; n < min(len(a), len(b)) && a[n] == b[n]; n++ {
			score++
		}
		for n := 1; n <= min(len(a), len(b)) && a[len(a)-n] == b[len(b)-n]; n++ {
			score++
		}
		if m.Resource == o.Resource {
			score += 2 * len(a)
		}
		return score
	}
	sorted := slices.SortedStableFunc(slices.Values(candidates), func(a, b *model.Removal) int {
		return cmp.Compare(likeness(b), likeness(a))
	})
	return sorted[:min(len(sorted), mostPredecessors)]
}
