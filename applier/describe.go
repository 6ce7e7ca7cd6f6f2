package applier

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier/internal/execute"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/permissions"
	"github.com/alchemy/alchemy/applier/internal/report"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/schema"
)

// describer puts a ChangeSet into the exported types, with its secrets masked.
type describer struct{ masker *mask.Masker }

// describe is what the run has worked out, as the user sees it.
func (s *session) describe(changes *model.ChangeSet) *Changes {
	c, byID := describer{&s.out.Masker}.changes(s.request.Stack, changes)
	s.nameClusters(c, changes)
	c.Digest, c.appliedDigest = digestOf(c, byID, s.request.SecretFiles, s.digestSalt()...), s.appliedDigest()
	c.forced = forcedFlags(s.request) != ""
	return c
}

func (d describer) changes(stack schema.Stack, changes *model.ChangeSet) (*Changes, map[string]*model.ResourceChange) {
	c := &Changes{Stack: stack.Name, Stage: stack.Stage, Resources: []ResourceChange{}, Refusals: d.masked(changes.Refusals)}
	c.Notes, c.Warnings = d.masked(changes.Notes), d.masked(changes.Warnings)
	byID := map[string]*model.ResourceChange{}
	ids := list.Map(changes.Resources, func(r *model.ResourceChange) string { byID[r.ID] = r; return r.ID })
	// The inferred edges count too, so that a Namespace is shown before what goes in it.
	for _, id := range object.Order(ids, changes.Edges()) {
		if r := byID[id]; r.Scope != model.Unselected {
			c.Resources = append(c.Resources, d.resource(r))
		}
	}
	for _, removed := range changes.RemovedResources {
		change := ResourceChange{ID: removed.ID, Kind: removed.Record.Kind, Action: removed.Action(), Objects: []ObjectChange{}}
		change.Notes, change.Warnings = d.masked(removed.Notes), d.masked(removed.Warnings)
		d.addLeaving(&change, removed.Leaving)
		c.Resources = append(c.Resources, change)
	}
	return c, byID
}

// nameClusters says where each resource goes, if they do not all go to one cluster.
func (s *session) nameClusters(c *Changes, changes *model.ChangeSet) {
	labels := map[string]string{}
	for _, r := range list.Filter(changes.Resources, func(r *model.ResourceChange) bool { return r.Scope != model.Unselected && r.MayMakeObjects() }) {
		labels[r.ID] = r.Cluster.Label
	}
	for _, d := range list.Filter(changes.RemovedResources, func(d *model.RemovedResource) bool { return len(d.Removals) > 0 }) {
		labels[d.ID] = d.Record.Cluster
	}
	if len(slices.Compact(slices.Sorted(maps.Values(labels)))) < 2 {
		return
	}
	for i, r := range c.Resources {
		c.Resources[i].Cluster = s.clusters.Name(labels[r.ID])
	}
}

func (d describer) masked(texts []string) []string { return list.Map(texts, d.masker.Text) }

func (d describer) resource(r *model.ResourceChange) ResourceChange {
	c := ResourceChange{
		ID: r.ID, Kind: r.Spec.Kind, Action: r.Action(), Pending: r.Pending && r.Refused == nil, Objects: []ObjectChange{},
		Notes: d.masked(r.Notes), Warnings: d.masked(r.Warnings),
	}
	if r.Refused != nil && !r.Tentative {
		c.Error = d.masker.Text(r.Refused.Error())
	} else if r.Refused != nil {
		c.Warnings = append(c.Warnings, d.masker.Text("this is tried again at its turn: "+r.Refused.Error()))
	}
	c.Objects = append(c.Objects, parallel.Map(inKeyOrder(r.Objects), d.object)...)
	for _, o := range r.Left {
		c.Objects = append(c.Objects, ObjectChange{ObjectRef: refOf(o.ID.Key, o.Version), Action: None, Note: o.Note})
	}
	switch r.Scope {
	case model.Unchanged:
		for _, entry := range r.Entries() {
			c.Objects = append(c.Objects, ObjectChange{ObjectRef: refOf(entry.Key, entry.Version), Action: None})
		}
	case model.Whole:
		if r.Release != nil {
			c.Causes = r.Release.Causes
		}
		c.Cloud = list.Map(r.CloudChanges, func(change model.CloudChange) CloudChange {
			return CloudChange{Type: change.Type, Name: change.Name, Action: change.Action}
		})
	}
	if r.NeedsBuild() {
		c.Build = cmp.Or(r.Image.Source.Main, r.Image.Source.Context)
	}
	if c.Action == None && r.Actionable() {
		c.Action = Update
	}
	d.addLeaving(&c, r.Leaving)
	return c
}

func inKeyOrder(objects []*model.ObjectChange) []*model.ObjectChange {
	return slices.SortedStableFunc(slices.Values(objects), func(a, b *model.ObjectChange) int { return a.ID.Compare(b.ID.Key) })
}

func (d describer) object(o *model.ObjectChange) ObjectChange {
	c := ObjectChange{
		ObjectRef: refOf(o.ID.Key, o.Version), Action: o.Action, Fields: d.fieldChanges(o),
		Unverified: o.Unverified, Note: o.Note, Cascade: refsOf(o.Cascade),
	}
	if o.Rollout != nil {
		c.Rollout = new(*o.Rollout)
		c.Rollout.Causes = d.redactor(o).paths(o.Rollout.Causes)
	}
	switch body := o.Body.Content(); {
	case o.Action == model.Create:
		c.Body, c.Grants = d.redactor(o).after("", body), d.masked(permissions.Granted(nil, body))
	case o.Action != model.None:
		c.Grants = d.masked(permissions.Granted(o.Live.Object, body))
	}
	return c
}

// addLeaving adds what a resource gives up.
func (d describer) addLeaving(c *ResourceChange, leaving model.Leaving) {
	var obstacles []error
	for _, m := range slices.Concat(model.InDeleteOrder(leaving.Removals)...) {
		o := ObjectChange{ObjectRef: refOf(m.ID.Key, m.Entry.Version), Action: None, Note: cmp.Or(m.Kept.String(), m.Note), Cascade: refsOf(m.Cascade)}
		switch {
		case m.Skipped:
			o.Note = "skipped: its cluster is unreachable"
		case m.Err != nil:
			o.Action = Delete
			if !slices.ContainsFunc(obstacles, func(err error) bool { return errors.Is(err, m.Err) }) {
				obstacles = append(obstacles, fmt.Errorf("%s: %w", m.ID.Key, m.Err))
			}
		case m.TakenBy != "":
			o.Action, o.Note = Delete, "it goes with "+m.TakenBy
		case m.Deletes():
			o.Action = Delete
		case !m.Kept.Applies():
			o.Note = "already gone"
		case m.Kept.Cause == model.SomeoneElses:
			c.Warnings = append(c.Warnings, m.ID.String()+" is "+m.Kept.String())
		}
		if m.Warning != "" {
			c.Warnings = list.AppendOnce(c.Warnings, d.masker.Text(m.Warning))
		}
		c.Objects = append(c.Objects, o)
	}
	if c.Error == "" && len(obstacles) > 0 {
		c.Error = d.masker.Text(errors.Join(obstacles...).Error())
	}
	for _, removal := range leaving.CloudRemovals {
		change := CloudChange{Type: removal.Type, Name: removal.Name, Action: Delete}
		if removal.Kept {
			change.Action = None
		}
		c.Cloud = append(c.Cloud, change)
	}
}

func refOf(key object.Key, version string) ObjectRef {
	return ObjectRef{
		APIVersion: kubeschema.GroupVersion{Group: key.Group, Version: version}.String(),
		Kind:       key.Kind, Namespace: key.Namespace, Name: key.Name,
	}
}

func refsOf(objects []*kube.Object) []ObjectRef {
	return list.Map(objects, func(o *kube.Object) ObjectRef { return refOf(object.KeyOf(o.Object), o.GroupVersionKind().Version) })
}

// resultOf sums a run up.
func resultOf(shown *Changes, done *execute.Result, masker *mask.Masker) *Result {
	result := &Result{Changes: shown, Revision: done.Revision, Resources: []Outcome{}, Outputs: map[string]map[string]json.RawMessage{}}
	notes, helmRecords := map[string]string{}, map[string]*HelmRecord{}
	for _, r := range done.Changes.Resources {
		if r.Scope == model.Whole && r.Release != nil && done.Outcomes[r.ID].Status == report.Done {
			notes[r.ID] = masker.Text(r.Release.Notes)
			if r.HelmRecorded {
				helmRecords[r.ID] = &HelmRecord{Namespace: r.Spec.Namespace, Release: r.Spec.Chart.ReleaseName}
			}
		}
	}
	for _, r := range shown.Resources {
		if outcome, worked := done.Outcomes[r.ID]; worked {
			result.Resources = append(result.Resources, Outcome{
				ID: r.ID, Action: r.Action, Status: Status(outcome.Status), Reason: outcome.Reason, OutOfBand: outcome.OutOfBand,
				Notes: notes[r.ID], HelmRecord: helmRecords[r.ID],
			})
		}
	}
	for id, record := range done.State.Resources {
		if len(record.Outputs) > 0 {
			result.Outputs[id] = record.Outputs
		}
	}
	return result
}
