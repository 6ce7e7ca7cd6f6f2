package review

import (
	"regexp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// folded is a plan whose repeated changes have been moved out of its objects.
type folded struct {
	resources []*resource
	// across is what repeats only when the resources are taken together.
	across repeats
}

type resource struct {
	applier.ResourceChange
	repeats
	objects   []*entry
	unchanged int
}

// entry is an object, with the changes that are still its own.
type entry struct {
	applier.ObjectChange
	// resource is its resource's id, and cluster is that resource's cluster if the stack has several.
	resource, cluster string
	changes           []change
	schema            schemaChange
	// shares means that some of its changes are shown with other objects'.
	shares bool
	// counted means that it has no line of its own.
	counted bool
}

// change is a field's change. It stands for several of one object if times is above 1.
type change struct {
	applier.FieldChange
	times int
}

// repeats are the lines that stand for many objects.
type repeats struct {
	shared []sharedChange
	// alike has the groups of objects that have no changes left to show.
	alike [][]*entry
}

type sharedChange struct {
	applier.FieldChange
	objects []*entry
	// templates counts the objects whose pod template gets the same label or annotation too.
	templates int
}

// readResources sorts out each resource's objects, with nothing folded yet.
func readResources(changes []applier.ResourceChange, detail bool) []*resource {
	return each(changes, func(c applier.ResourceChange) *resource {
		r := &resource{ResourceChange: c}
		for _, o := range c.Objects {
			if isOnlyCounted(o) {
				r.unchanged++
			} else {
				r.objects = append(r.objects, newEntry(c, o, detail))
			}
		}
		return r
	})
}

// isOnlyCounted reports whether an object is unchanged and has no note.
func isOnlyCounted(o applier.ObjectChange) bool { return o.Action == applier.None && o.Note == "" }

// fold copies the resources, and moves out the changes that occur many times: first within each resource, and then across them.
func fold(resources []*resource, many int) (f folded) {
	var all []*entry
	for _, original := range resources {
		r := *original
		r.objects = each(r.objects, func(e *entry) *entry { return new(*e) })
		r.shared = takeShared(r.objects, many)
		f.resources, all = append(f.resources, &r), append(all, r.objects...)
	}
	f.across.shared = takeShared(all, many)
	for _, r := range f.resources {
		r.alike = takeAlike(r.objects, many)
	}
	f.across.alike = takeAlike(all, many)
	for _, e := range all {
		e.changes = joinRepeated(e.changes, many)
	}
	return f
}

func newEntry(r applier.ResourceChange, o applier.ObjectChange, detail bool) *entry {
	e := &entry{ObjectChange: o, resource: r.ID, cluster: r.Cluster}
	changed := o.Fields
	if isKind(o.ObjectRef, object.CRD) && !detail {
		e.schema, changed = readSchemaChange(changed)
	}
	for _, field := range changed {
		for _, f := range byKey(field) {
			e.changes = append(e.changes, change{f, 1})
		}
	}
	return e
}

var (
	containerName = regexp.MustCompile(`\.(?:initC|c)ontainers\[[^\]]*\]`)
	dataKey       = regexp.MustCompile(`^data[.\[].*?` + textSeparator)
)

// pattern leaves out the parts of a path that differ between two places of the same change.
func pattern(path string) string {
	path = fields.WithoutPositions(path)
	path = containerName.ReplaceAllLiteralString(path, ".containers[*]")
	return dataKey.ReplaceAllLiteralString(path, "data.*"+textSeparator)
}

// changeKey is equal for two changes that count as the same.
type changeKey struct{ pattern, before, after string }

func (c change) changeKey() changeKey {
	return changeKey{pattern(c.Path), string(c.Before), string(c.After)}
}

// representative is one change that shows all of the same ones.
func representative(same []change) applier.FieldChange {
	f := same[0].FieldChange
	key := dataKey.FindString(f.Path)
	switch {
	case !slices.ContainsFunc(same, func(c change) bool { return c.Path != f.Path }):
	case !slices.ContainsFunc(same, func(c change) bool { return !strings.HasPrefix(c.Path, key) }):
		f.Path = key + pattern(f.Path[len(key):])
	default:
		f.Path = pattern(f.Path)
	}
	return f
}

// takeShared takes out of the entries each change that many of them have.
func takeShared(entries []*entry, many int) (shared []sharedChange) {
	type use struct {
		change
		key changeKey
		of  *entry
	}
	var uses []use
	for _, e := range entries {
		for _, c := range e.changes {
			uses = append(uses, use{c, c.changeKey(), e})
		}
	}
	places := map[changeKey]int{}
	for _, same := range groups(uses, func(u use) changeKey { return u.key }) {
		objects := slices.Compact(each(same, func(u use) *entry { return u.of }))
		if len(objects) >= many && !isTemplateCopy(same[0].key, places) {
			places[same[0].key] = len(shared)
			shared = append(shared, sharedChange{FieldChange: representative(each(same, func(u use) change { return u.change })), objects: objects})
		}
	}
	for _, e := range entries {
		e.changes = slices.DeleteFunc(slices.Clone(e.changes), func(c change) bool {
			key := c.changeKey()
			_, taken := places[key]
			if !taken && isTemplateCopy(key, places) {
				shared[places[onObject(key)]].templates++
				taken = true
			}
			e.shares = e.shares || taken
			return taken
		})
	}
	return shared
}

// isTemplateCopy is true of a change to a pod template's metadata that many objects have in their own.
func isTemplateCopy(key changeKey, shared map[changeKey]int) bool {
	_, found := shared[onObject(key)]
	return found && strings.HasPrefix(key.pattern, "spec.template.metadata.")
}

func onObject(key changeKey) changeKey {
	key.pattern = strings.TrimPrefix(key.pattern, "spec.template.")
	return key
}

// takeAlike finds the updates and adoptions that have no change of their own left, where many are alike.
func takeAlike(entries []*entry, many int) (alike [][]*entry) {
	type likeness struct {
		action             applier.Action
		note, pods         string
		shares, unverified bool
	}
	bare := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool {
		return e.counted || (e.Action != applier.Update && e.Action != applier.Adopt) || len(e.changes) > 0 || e.schema.summary(0) != ""
	})
	for _, same := range groups(bare, func(e *entry) likeness { return likeness{e.Action, e.Note, e.pods(), e.shares, e.Unverified} }) {
		if len(same) >= many {
			alike = append(alike, same)
			for _, e := range same {
				e.counted = true
			}
		}
	}
	return alike
}

func (e *entry) pods() string {
	if e.Rollout == nil {
		return ""
	}
	return e.Rollout.Summary
}

// joinRepeated merges each change that occurs many times in one object.
func joinRepeated(changes []change, many int) (joined []change) {
	for _, same := range groups(changes, change.changeKey) {
		if len(same) >= many {
			same = []change{{representative(same), len(same)}}
		}
		joined = append(joined, same...)
	}
	return joined
}
