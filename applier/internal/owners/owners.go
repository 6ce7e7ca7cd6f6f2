// Package owners refuses the changes that belong to someone else: another stack, another repository or another cluster.
// It sends no request. Whether an object that a stack gives up is deleted is decided in package keep.
package owners

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// Input is what a check goes by.
type Input struct {
	Request  model.Request
	Recorded *model.Recorded
	// Others is read only if an existing object changes, or is adopted.
	Others func() (*model.Others, error)
	// ForeignRepository is called only if the run deletes. It returns the origins of the last revision and of this run if they differ.
	ForeignRepository func() (last, current string)
}

// Check returns the changes with their refusals, warnings and notes.
func Check(in Input, planned *model.ChangeSet) (*model.ChangeSet, error) {
	changes := planned.Clone()
	refusals, err := in.checkOtherStacks(changes)
	if !in.Request.TakeOver {
		changes.Refusals = slices.Concat(changes.Refusals, refusals, in.refuseOriginal(changes), in.refuseCopied(changes), in.refuseRepository(changes))
	}
	return changes, err
}

// CheckHooks is Check for the hooks of a delete or a test, which can only overwrite.
func CheckHooks(in Input, planned *model.ResourceChange) (*model.ResourceChange, error) {
	changes := (&model.ChangeSet{Resources: []*model.ResourceChange{planned}}).Clone()
	refusals, err := in.checkOtherStacks(changes)
	if err == nil && len(refusals) > 0 {
		err = errors.New(strings.Join(refusals, "\n"))
	}
	return changes.Resources[0], err
}

// sharing is what a run does to one other stack's objects.
type sharing struct {
	// overwritten names the objects that need --take-over, and adopted that stack's resources whose objects this one adopts.
	overwritten, adopted []string
}

func (in Input) checkOtherStacks(changes *model.ChangeSet) (refusals []string, err error) {
	shared := map[model.OtherStack]*sharing{}
	for _, r := range changes.Resources {
		for _, o := range list.Filter(r.Objects, func(o *model.ObjectChange) bool { return o.Action != model.None && o.Action != model.Create }) {
			others, err := in.Others()
			if err != nil {
				return nil, err
			}
			for _, other := range others.Protecting(o.ID) {
				if shared[other.OtherStack] == nil {
					shared[other.OtherStack] = &sharing{}
				}
				in.checkObject(r, o, other, shared[other.OtherStack])
			}
		}
	}
	byName := func(a, b model.OtherStack) int {
		return strings.Compare(a.String()+a.StateNamespace+a.StateCluster, b.String()+b.StateNamespace+b.StateCluster)
	}
	for _, stack := range slices.SortedFunc(maps.Keys(shared), byName) {
		s := shared[stack]
		if len(s.overwritten) > 0 {
			refusals = append(refusals, in.overwriteRefusal(stack, s.overwritten))
		}
		if len(s.adopted) > 0 {
			changes.Notes = list.AppendOnce(changes.Notes, in.suggestMove(stack, s.adopted))
		}
	}
	return refusals, nil
}

func (in Input) checkObject(r *model.ResourceChange, o *model.ObjectChange, other model.OtherEntry, s *sharing) {
	if o.Adopts && o.Hook == nil && other.StateCluster == "" && !o.ID.Is(object.Namespace, object.CRD) { // stacks commonly share these two
		s.adopted = list.Union(s.adopted, []string{other.Resource})
	}
	// A stack that failed to adopt the object must not lock its owner out. It is checked itself when it tries again.
	if !overwrites(o, other) || other.Unsent && !o.Adopts {
		return
	}
	if eitherMayChange(o) || in.Request.TakeOver {
		r.Warn("this changes %s, which %s has too", o.ID.Key, other)
	} else {
		s.overwritten = list.AppendOnce(s.overwritten, o.ID.String())
	}
}

func (in Input) overwriteRefusal(other model.OtherStack, objects []string) string {
	advice := "Rename them"
	if other.Stack == in.Request.Stack.Name && other.Stage != in.Request.Stack.Stage {
		advice = "Check --stage, give each stage its own namespace or cluster"
	}
	where := other.StateNamespace
	if other.StateCluster != "" {
		where += " of the objects' cluster"
	}
	return fmt.Sprintf("this would overwrite what %s, with its state in %s, has with other content: %s. %s, or go ahead with `%s`",
		other, where, abridged(objects), advice, in.goAhead())
}

func (in Input) suggestMove(from model.OtherStack, resources []string) string {
	words := []string{"state", "move", "--from-stack", from.Stack}
	if from.Stage != in.Request.Stack.Stage {
		words = append(words, "--from-stage", from.Stage)
	}
	if from.StateNamespace != in.Request.Stack.State.Namespace {
		words = append(words, "--from-state-namespace", from.StateNamespace)
	}
	return fmt.Sprintf("this adopts objects of %s, and both will record them. To move its records here instead, run `%s`, or leave out the ids to move all and its history",
		from, in.Request.Suggest(append(words, resources...)...))
}

// refuseOriginal keeps a restored copy of a state from reaching back into the cluster that it was copied from.
func (in Input) refuseOriginal(changes *model.ChangeSet) []string {
	var ids []string
	for _, r := range changes.Resources {
		isOriginal := func(c state.Cluster) bool {
			return c.UID != "" && c.UID == r.Cluster.UID && c.UID != in.Recorded.Home.UID
		}
		if len(r.Objects) > 0 && (r.Record == nil || r.Replaces()) && slices.ContainsFunc(in.Recorded.FormerHomes, isOriginal) {
			ids = append(ids, r.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("this state is a restored copy, and these resources go to the cluster that it was copied from: %s. Change their cluster, or go ahead with `%s`",
		abridged(ids), in.goAhead())}
}

// refuseCopied keeps a restored copy of a state from changing the objects in a third cluster, which the original records too.
func (in Input) refuseCopied(changes *model.ChangeSet) []string {
	var changed []string
	for _, r := range changes.Resources {
		for _, o := range list.Filter(r.Objects, func(o *model.ObjectChange) bool { return o.Action != model.None && o.Entry != nil && o.Entry.Copied }) {
			changed = list.AppendOnce(changed, o.ID.String())
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("this state is a restored copy, and the original records these objects in another cluster too: %s. If the copy replaces the original, go ahead with `%s`",
		abridged(changed), in.goAhead())}
}

// refuseRepository keeps two repositories that use one stack name from pruning each other's objects.
func (in Input) refuseRepository(changes *model.ChangeSet) []string {
	var deleted []string
	for _, m := range list.Filter(changes.Removals(), (*model.Removal).Deletes) {
		deleted = append(deleted, m.ID.String())
	}
	leaving := list.Map(changes.RemovedResources, func(d *model.RemovedResource) model.Leaving { return d.Leaving })
	for _, r := range changes.Resources {
		leaving = append(leaving, r.Leaving)
		for _, o := range list.Filter(r.Objects, func(o *model.ObjectChange) bool { return o.Action == model.Recreate && !o.Rerun && !o.Disposable }) {
			deleted = append(deleted, o.ID.String())
		}
	}
	for _, l := range leaving {
		for _, m := range list.Filter(l.CloudRemovals, func(m model.CloudRemoval) bool { return !m.Kept }) {
			deleted = append(deleted, m.Type+" "+m.Name)
		}
	}
	if len(deleted) == 0 {
		return nil
	}
	last, current := in.ForeignRepository()
	if last == "" {
		return nil
	}
	return []string{fmt.Sprintf("stack %s was last applied from the repository %s, and this run, from %s, would delete %s. Give one of the stacks another name, or go ahead with `%s`",
		in.Request.Stack.Name, last, current, abridged(deleted), in.goAhead())}
}

func (in Input) goAhead() string {
	return in.Request.Suggest(append(slices.Clip(in.Request.Command), "--take-over")...)
}

func abridged(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
