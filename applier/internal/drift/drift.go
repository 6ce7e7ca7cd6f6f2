// Package drift reads a ChangeSet as a report of what was changed out of band, and filters it down to what is to be repaired.
package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/lookups"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Input is a run in the mode AsApplied, up to its diff.
type Input struct {
	Request  model.Request
	Recorded *model.Recorded
	Desired  *model.Desired
	Changes  *model.ChangeSet
	// Find looks for the recorded objects that no desired one stands for.
	Find func(context.Context, []state.Entry) (map[model.ObjectID]model.Found, error)
}

// Finding is one recorded object that is not as it was applied, or that could not be checked.
type Finding struct {
	Resource string
	Entry    *state.Entry
	Missing  bool
	// Change is nil if the stack's body for the object is not known.
	Change *model.ObjectChange
	Note   string
	// Repairable means that nothing stands in the way of applying Change.
	Repairable bool
	// HeldBack means that Change cannot be trusted, since its chart was rendered from an object that may have drifted.
	HeldBack bool
	// Err is why the object could not be checked. Only Resource and Entry are set then.
	Err error
}

type resourceObject struct {
	resource string
	id       model.ObjectID
}

// Find lists the drift, in the order of the state.
func Find(ctx context.Context, in Input) ([]Finding, error) {
	compared, changed := map[resourceObject]bool{}, map[resourceObject]*model.ObjectChange{}
	unread, refused := map[model.ObjectID]error{}, map[string]error{}
	for n, r := range in.Changes.Resources {
		refused[r.ID] = r.Refused
		for _, o := range in.Desired.Resources[n].Objects {
			compared[resourceObject{r.ID, o.ID}] = compared[resourceObject{r.ID, o.ID}] || o.Recheck
			unread[o.ID] = cmp.Or(unread[o.ID], o.ReadErr)
		}
		for _, o := range r.Objects {
			changed[resourceObject{r.ID, o.ID}] = o
		}
	}
	entries := entriesOf(in.Recorded, in.selection())
	unknown := list.Filter(entries, func(h model.ResourceEntry) bool { return !compared[resourceObject{h.Resource, model.IDOf(h.Entry)}] })
	found, err := in.Find(ctx, list.Map(unknown, func(h model.ResourceEntry) state.Entry { return *h.Entry }))
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for _, h := range entries {
		f, key := Finding{Resource: h.Resource, Entry: h.Entry}, resourceObject{h.Resource, model.IDOf(h.Entry)}
		err := cmp.Or(unread[key.id], refused[h.Resource])
		switch {
		case err != nil:
		case !compared[key]:
			err = f.checkExistence(found[key.id])
		case changed[key] != nil:
			err = f.checkChange(withSentFieldsOnly(withoutEmptied(changed[key])))
		}
		if err != nil {
			findings = append(findings, Finding{Resource: h.Resource, Entry: h.Entry, Err: err})
		} else if f.Missing || f.Note != "" || (f.Change != nil && len(f.Change.Differences) > 0) {
			findings = append(findings, f)
		}
	}
	for _, r := range in.Desired.Resources {
		findings = append(findings, renderedOtherwise(r)...)
	}
	holdBack(in, findings)
	return findings, nil
}

// renderedOtherwise lists the objects that a chart has gained or lost, since the cluster now gives it other answers.
func renderedOtherwise(r *model.DesiredResource) (findings []Finding) {
	if r.Release == nil || r.Release.SameObjects || !lookups.Any(r.Release.Render) || r.Pending || r.LacksSecrets {
		return nil
	}
	recorded := list.GroupBy(r.Entries(), model.IDOf)
	rendered := list.GroupBy(r.Objects, func(o *model.DesiredObject) model.ObjectID { return o.ID })
	namesRepeat := !slices.ContainsFunc(r.Objects, func(o *model.DesiredObject) bool { return o.Origins.Volatile.Has("metadata.name") })
	for _, o := range r.Objects {
		if recorded[o.ID] == nil && o.Hook == nil && !o.Origins.Volatile.Has("metadata.name") {
			entry := &state.Entry{Cluster: o.ID.Cluster, Key: o.ID.Key, Version: o.Version}
			findings = append(findings, Finding{Resource: r.ID, Entry: entry, Missing: true, Note: "its chart now renders it: apply with --refresh"})
		}
	}
	for _, entry := range list.Filter(r.Entries(), (*state.Entry).IsApplied) {
		if id := model.IDOf(entry); namesRepeat && rendered[id] == nil && !slices.Contains(r.Release.Kept, id) {
			findings = append(findings, Finding{Resource: r.ID, Entry: entry, Note: "its chart no longer renders it: apply with --refresh"})
		}
	}
	return findings
}

// selection returns the test for a resource that --only lets through.
func (in Input) selection() func(id string) bool {
	selected := map[string]bool{}
	for _, r := range in.Desired.Resources {
		selected[r.ID] = r.Scope != model.Unselected
	}
	return func(id string) bool { return selected[id] || len(in.Request.Only) == 0 }
}

func entriesOf(recorded *model.Recorded, includes func(id string) bool) (entries []model.ResourceEntry) {
	for _, id := range list.Filter(recorded.IDs(), includes) {
		for _, entry := range list.Filter(recorded.Resources[id].Objects, (*state.Entry).IsApplied) {
			entries = append(entries, model.ResourceEntry{Resource: id, Entry: entry})
		}
	}
	return entries
}

func (f *Finding) checkExistence(found model.Found) error {
	switch {
	case found.ClusterGone != "":
		return fmt.Errorf("%s: %w", found.ClusterGone, cluster.ErrGone)
	case found.Err != nil:
		return found.Err
	case !model.Exists(found.Live) && !f.Entry.Transient:
		f.Missing, f.Note = true, "left to apply"
	}
	return nil
}

func (f *Finding) checkChange(o *model.ObjectChange) error {
	f.Change, f.Missing = o, o.Action == model.Create
	switch {
	case o.Refused != nil:
		f.Note = o.Refused.Error()
	case kube.IsFinal(o.DryRunErr):
		f.Note = o.DryRunErr.Error()
	case o.DryRunErr != nil:
		return o.DryRunErr
	case o.Origins.Regenerated:
		f.Note = "it shares a generated value with other objects: apply with --refresh"
	case !o.Body.HasPlaceholders():
		f.Repairable = true
	case f.Missing || len(o.Differences) > 0:
		f.Note = "set its secrets to repair it: " + strings.Join(o.Body.Missing(), ", ")
	}
	return nil
}

// Unchecked names the resources whose objects were only looked for, since their bodies are not known.
func Unchecked(in Input) []string {
	scopes := map[string]model.Scope{}
	for _, r := range in.Desired.Resources {
		scopes[r.ID] = r.Scope
	}
	return list.Filter(in.Recorded.IDs(), func(id string) bool {
		return scopes[id] == model.Unchanged || (scopes[id] == model.Unselected && len(in.Request.Only) == 0)
	})
}

// Unapplied names the resources of which the files have something that is not applied, those with new late values, and the unchecked ones.
func Unapplied(in Input, files *schema.Plan, sameAsApplied func(*schema.Resource) bool) (ids []string) {
	unchecked := Unchecked(in)
	for _, r := range list.Filter(in.Desired.Resources, func(r *model.DesiredResource) bool { return r.NewValues }) {
		unchecked = list.Union(unchecked, []string{r.ID})
	}
	if files == nil {
		return unchecked
	}
	isSelected, written := in.selection(), map[string]bool{}
	for n, spec := range files.Resources {
		written[spec.ID] = true
		if isSelected(spec.ID) && (!sameAsApplied(&files.Resources[n]) || slices.Contains(unchecked, spec.ID)) {
			ids = append(ids, spec.ID)
		}
	}
	return append(ids, list.Filter(in.Recorded.IDs(), func(id string) bool { return !written[id] && len(in.Request.Only) == 0 })...)
}

// Repairs keeps of the changes only those that repair missing objects, or revert changed ones.
// Its error names what was asked for, and cannot be written without a secret.
func Repairs(all *model.ChangeSet, findings []Finding, repair, revert bool) (*model.ChangeSet, error) {
	chosen := map[*model.DesiredObject]bool{}
	var refused []error
	for _, f := range findings {
		if asked := (f.Missing && repair) || (!f.Missing && revert); asked && f.Change != nil && !f.HeldBack {
			_, err := f.Change.Body.Final()
			chosen[f.Change.DesiredObject], refused = f.Repairable, append(refused, f.Change.Wrap(err))
		}
	}
	changes := all.Clone()
	for _, r := range changes.Resources {
		r.Objects = list.Filter(r.Objects, func(o *model.ObjectChange) bool { return chosen[o.DesiredObject] })
		r.Tentative, r.Pending, r.Notes, r.Warnings, r.Refused, r.Left = false, false, nil, nil, nil, nil
		if len(r.Objects) == 0 {
			r.Scope = min(r.Scope, model.Unchanged)
		}
	}
	return changes, errors.Join(refused...)
}
