package applier

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/internal/rights"
	"github.com/alchemy/alchemy/internal/state"
)

// changes is what the run has worked out, as the user sees it.
func (r *run) changes() *Changes {
	c := &Changes{Stack: r.stack.Name, Stage: r.stack.Stage, Resources: []ResourceChange{}, Refusals: r.masked(r.refusals)}
	for _, id := range r.stepOrder() {
		if s := r.byID[id]; s.extent != unselected {
			c.Resources = append(c.Resources, r.describeStep(s))
		}
	}
	departed := byResource(r.departed)
	for _, id := range r.departedIDs() {
		change := ResourceChange{ID: id, Kind: r.before.Resources[id].Kind, Action: None, Objects: []ObjectChange{}}
		if r.describeLeaving(&change, departed[id]) || len(departed[id]) == 0 {
			change.Action = Delete
		}
		c.Resources = append(c.Resources, change)
	}
	c.Digest = r.digest(c)
	return c
}

// stepOrder is the plan's order with the inferred edges too, so that a Namespace is shown before what goes in it.
func (r *run) stepOrder() []string {
	var ids []string
	for _, s := range r.steps {
		ids = append(ids, s.ID)
	}
	return object.Order(ids, r.edges())
}

// departedIDs lists the recorded resources that this run removes, in the order in which they go.
func (r *run) departedIDs() []string {
	if len(r.Only) > 0 || r.purpose == drifting {
		return nil
	}
	ids := filter(r.before.IDs(), func(id string) bool { return r.byID[id] == nil })
	if len(ids) > 1 {
		order, _ := r.recordedOrder()
		ids = filter(order, func(id string) bool { return r.byID[id] == nil })
		slices.Reverse(ids)
	}
	return ids
}

func byResource(leaving []*departure) map[string][]*departure {
	grouped := map[string][]*departure{}
	for _, d := range leaving {
		grouped[d.resource] = append(grouped[d.resource], d)
	}
	return grouped
}

// exists reports whether the resource has ever been more than an intent.
func (s *step) exists() bool {
	return s.record != nil && (s.record.Fingerprint != "" || slices.ContainsFunc(s.record.Objects, func(c *state.Claim) bool { return c.UID != "" }) ||
		slices.ContainsFunc(s.items, func(i *item) bool { return i.action != Create }))
}

func (s *step) action() Action {
	switch {
	case s.extent == wholly && !s.exists():
		return Create
	case s.extent == wholly && s.replaces():
		return Replace
	case s.writes() || s.late.unrecorded:
		return Update
	}
	return None
}

func (r *run) describeStep(s *step) ResourceChange {
	c := ResourceChange{
		ID: s.ID, Kind: s.Kind, Action: s.action(), Pending: s.pending && s.refused == nil, Objects: []ObjectChange{},
		Notes: r.masked(s.notes), Warnings: r.masked(s.warnings),
	}
	if s.refused != nil && !s.tentative {
		c.Error = r.masker.Text(s.refused.Error())
	} else if s.refused != nil {
		c.Warnings = append(c.Warnings, r.masker.Text("this is tried again at its turn: "+s.refused.Error()))
	}
	items := slices.Clone(s.items)
	slices.SortStableFunc(items, func(a, b *item) int { return a.Compare(b.Key) })
	for _, i := range items {
		c.Objects = append(c.Objects, r.describeItem(i))
	}
	if s.extent == untouched {
		for _, claim := range s.held() {
			c.Objects = append(c.Objects, ObjectChange{ObjectRef: refOf(claim.Key, claim.Version), Action: None})
		}
	}
	if s.extent == wholly {
		c.Build, c.Cloud = s.build.describe(), r.describeCloud(s)
	}
	if r.describeLeaving(&c, s.leaving) && c.Action == None {
		c.Action = Update
	}
	return c
}

func (r *run) describeItem(i *item) ObjectChange {
	c := ObjectChange{
		ObjectRef: refOf(i.Key, i.version), Action: i.action, Fields: r.fieldChanges(i),
		Unverified: i.unverified, Note: i.note, Rollout: i.rollout, Cascade: i.cascade,
	}
	switch {
	case i.action == Create:
		c.Body, c.Grants = r.redact(i, "", i.Body, nil), r.masked(rights.Granted(nil, i.Body))
	case i.action != None && i.live != nil:
		c.Grants = r.masked(rights.Granted(i.live.Object, i.Body))
	}
	return c
}

// describeLeaving adds what a resource gives up, and reports whether any of it can be done now.
func (r *run) describeLeaving(c *ResourceChange, leaving []*departure) (actionable bool) {
	var obstacles []error
	for _, d := range slices.Concat(byDeleteLevel(leaving)...) {
		o := ObjectChange{ObjectRef: refOf(d.Key, d.claim.Version), Action: None, Note: d.spared, Cascade: d.cascade}
		switch {
		case r.tolerated(d):
			o.Note = "skipped: its cluster is unreachable"
			c.Warnings = appendOnce(c.Warnings, "%s", []any{r.masker.Text(r.skipWarning(d))})
		case d.obstacle != nil:
			o.Action = Delete
			if !slices.ContainsFunc(obstacles, func(err error) bool { return errors.Is(err, d.obstacle) }) {
				obstacles = append(obstacles, fmt.Errorf("%s: %w", d.Key, d.obstacle))
			}
		case d.deletes():
			o.Action = Delete
		case d.spared == "":
			o.Note = "already gone"
		case d.spared == reasonSomeoneElses:
			c.Warnings = append(c.Warnings, d.String()+" is "+d.spared)
		}
		if d.warning != "" {
			c.Warnings = append(c.Warnings, d.warning)
		}
		c.Objects, actionable = append(c.Objects, o), actionable || !r.tolerated(d)
	}
	if c.Error == "" && len(obstacles) > 0 {
		c.Error = r.masker.Text(errors.Join(obstacles...).Error())
	}
	for _, claim := range r.cloudLeaving(c.ID) {
		action := Delete
		if r.cloudSpared(claim) {
			action = None
		}
		c.Cloud, actionable = append(c.Cloud, CloudChange{Type: claim.Type, Name: claim.Name, Action: action}), true
	}
	return actionable
}

func (r *run) skipWarning(d *departure) string {
	forget := []string{"state", "forget", d.resource}
	if d.claim.Old && r.byID[d.resource] != nil {
		forget = append(forget, "--old")
	}
	return fmt.Sprintf("objects are skipped and stay recorded, until a later run reaches them or `%s` lets them go: %v", r.Suggest(forget...), d.obstacle)
}

// digest covers what each resource will be, and what that changes. It leaves out the values after
// the change, which follow from the former, and which a chart may draw at random on each render.
func (r *run) digest(c *Changes) string {
	hash := sha256.New()
	write := func(texts ...string) { _ = json.NewEncoder(hash).Encode(texts) } // strings always encode
	write(c.Stack, c.Stage)
	for _, resource := range filter(c.Resources, func(c ResourceChange) bool { return c.Action != None }) {
		write(resource.ID, string(resource.Action), resource.Build)
		if s := r.byID[resource.ID]; s != nil {
			write(s.Fingerprint, s.site.Record.UID)
		}
		for _, o := range filter(resource.Objects, func(o ObjectChange) bool { return o.Action != None }) {
			write(o.APIVersion, o.String(), string(o.Action))
			for _, field := range o.Fields {
				write(field.Path, string(field.Before))
			}
			for _, taken := range o.Cascade {
				write(taken.String())
			}
		}
		for _, cloud := range resource.Cloud {
			write(cloud.Type, cloud.Name, string(cloud.Action))
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
