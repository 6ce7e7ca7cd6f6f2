package review

import (
	"cmp"
	"slices"
	"strings"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout/predict"
)

// Danger is one way in which a plan can hurt.
type Danger struct {
	Label Span
	Text  string
}

// Lines are the danger as it is shown.
func (d Danger) Lines() []Line { return prose(0, d.Label, d.Text) }

// dangers lists the worst last, next to the question.
func dangers(c *applier.Changes, detail bool) (found []Danger) {
	add := func(label Span, texts []string) {
		found = append(found, each(texts, func(text string) Danger { return Danger{label, text} })...)
	}
	add(Changed.of("warning:"), warnings(c))
	add(Changed.of("grants:"), grants(c, detail))
	add(Changed.of("overwrites:"), overwrites(c))
	add(Changed.of("restarts:"), restarts(c))
	add(Removed.of("downtime:"), downtime(c))
	add(Removed.of("recreates:"), recreates(c))
	add(Removed.of("removes:"), removedFromCRDs(c))
	add(Removed.of("deletes:"), deletes(c))
	add(Removed.of("error:"), failures(c))
	add(Removed.of("refused:"), c.Refusals)
	return found
}

// Consequences are the lines of "What can hurt" that Refusals takes. The others fail a command by themselves.
var Consequences = []string{"warning", "grants", "overwrites", "restarts", "downtime", "recreates", "removes", "deletes"}

// Refusals has a reason for each of those consequences that the changes have.
func Refusals(changes *applier.Changes, consequences []string) (reasons []string) {
	for _, danger := range dangers(changes, false) {
		if name := strings.TrimSuffix(danger.Label.Text, ":"); slices.Contains(consequences, name) {
			reasons = append(reasons, "--fail-on "+name+": "+danger.Text)
		}
	}
	return reasons
}

// warnings gives a text that several resources share once, after all their ids.
func warnings(c *applier.Changes) []string {
	type warning struct{ id, text string }
	var all []warning
	for _, r := range c.Resources {
		for _, text := range r.Warnings {
			if !slices.ContainsFunc(r.Objects, func(o applier.ObjectChange) bool { return repeatsDowntime(text, o) }) {
				all = append(all, warning{r.ID, text})
			}
		}
		if r.Pending {
			all = append(all, warning{r.ID, "its objects are known only after apply, so this plan cannot show them"})
		}
	}
	return slices.Concat(c.Warnings, each(groups(all, func(w warning) string { return w.text }), func(same []warning) string {
		return strings.Join(each(same, func(w warning) string { return w.id }), ", ") + ": " + same[0].text
	}))
}

// repeatsDowntime is true of the copy of an object's downtime that the JSON has among the warnings.
func repeatsDowntime(warning string, o applier.ObjectChange) bool {
	return hasDowntime(o) && warning == o.String()+": "+predict.DowntimeWarning(o.Rollout.Downtime)
}

func hasDowntime(o applier.ObjectChange) bool { return o.Rollout != nil && o.Rollout.Downtime != "" }

// overwrites lists the fields that someone else has set, by object and manager.
func overwrites(c *applier.Changes) (texts []string) {
	for _, o := range objectsWhere(c, func(applier.ObjectChange) bool { return true }) {
		theirs := slices.DeleteFunc(slices.Clone(o.Fields), func(f applier.FieldChange) bool { return f.Manager == "" })
		for _, same := range groups(theirs, func(f applier.FieldChange) string { return f.Manager }) {
			paths := each(same, func(f applier.FieldChange) string { return f.Path })
			texts = append(texts, o.String()+onCluster(o.Cluster)+": "+strings.Join(paths, ", ")+" (set by "+same[0].Manager+")")
		}
	}
	return texts
}

func restarts(c *applier.Changes) []string {
	return listed(objectsWhere(c, func(o applier.ObjectChange) bool {
		r := o.Rollout
		return r != nil && o.Action != applier.Recreate && !r.Paused && (r.Effect == predict.EffectRollout || r.Effect == predict.EffectRollback)
	}), func(applier.ObjectChange) string { return "" })
}

func downtime(c *applier.Changes) []string {
	return listed(objectsWhere(c, hasDowntime), func(o applier.ObjectChange) string { return ": " + o.Rollout.Downtime })
}

func recreates(c *applier.Changes) []string {
	return listed(objectsWhere(c, does(applier.Recreate)), alsoDeleted)
}

func deletes(c *applier.Changes) []string {
	texts := listed(objectsWhere(c, does(applier.Delete)), alsoDeleted)
	// An update deletes too if it scales down a StatefulSet whose retention policy says so.
	for _, o := range objectsWhere(c, func(o applier.ObjectChange) bool {
		return len(o.Cascade) > 0 && o.Action != applier.Delete && o.Action != applier.Recreate
	}) {
		texts = append(texts, joinRefs(o.Cascade)+onCluster(o.Cluster)+", by scaling down "+o.String())
	}
	for _, r := range c.Resources {
		for _, cloud := range r.Cloud {
			if cloud.Action == applier.Delete {
				texts = append(texts, cloud.Type+" "+cloud.Name)
			}
		}
	}
	return texts
}

// alsoDeleted says what else goes when the object is deleted.
func alsoDeleted(o applier.ObjectChange) string {
	switch {
	case len(o.Cascade) > 0:
		return ", and with it " + joinRefs(o.Cascade)
	case isKind(o.ObjectRef, object.PVC, object.Volume):
		return ", and the data there"
	}
	return ""
}

func removedFromCRDs(c *applier.Changes) (texts []string) {
	for _, o := range objectsWhere(c, func(o applier.ObjectChange) bool { return isKind(o.ObjectRef, object.CRD) }) {
		if schema, _ := readSchemaChange(o.Fields); len(schema.losses()) > 0 {
			texts = append(texts, "from CRD "+o.Name+": "+strings.Join(schema.losses(), ", "))
		}
	}
	return texts
}

func failures(c *applier.Changes) (texts []string) {
	for _, r := range c.Resources {
		if r.Error != "" {
			texts = append(texts, r.ID+": "+r.Error)
		}
	}
	return texts
}

func does(action applier.Action) func(applier.ObjectChange) bool {
	return func(o applier.ObjectChange) bool { return o.Action == action }
}

func isKind(ref applier.ObjectRef, kinds ...kubeschema.GroupKind) bool {
	return slices.Contains(kinds, kindOf(ref))
}

func kindOf(ref applier.ObjectRef) kubeschema.GroupKind {
	return kubeschema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
}

// objectsWhere gives each object its cluster, if the stack has several.
func objectsWhere(c *applier.Changes, wanted func(applier.ObjectChange) bool) (found []applier.ObjectChange) {
	for _, r := range c.Resources {
		for _, o := range r.Objects {
			if wanted(o) {
				o.Cluster = cmp.Or(o.Cluster, r.Cluster)
				found = append(found, o)
			}
		}
	}
	return found
}

// listed names every object. Those that have the same cluster and ending share an entry.
// The cluster comes first, because after a long list it would seem to be only the last object's.
func listed(objects []applier.ObjectChange, ending func(applier.ObjectChange) string) []string {
	alike := groups(objects, func(o applier.ObjectChange) [2]string { return [2]string{o.Cluster, ending(o)} })
	return each(alike, func(same []applier.ObjectChange) string {
		text := joinRefs(each(same, func(o applier.ObjectChange) applier.ObjectRef { return o.ObjectRef })) + ending(same[0])
		if cluster := same[0].Cluster; cluster != "" {
			return "on " + cluster + ": " + text
		}
		return text
	})
}

func onCluster(cluster string) string {
	if cluster == "" {
		return ""
	}
	return " on " + cluster
}

// joinRefs gives each kind and namespace once: "Deployment shop/api, web; Job shop/migrate".
func joinRefs(refs []applier.ObjectRef) string {
	alike := groups(refs, func(ref applier.ObjectRef) [2]string { return [2]string{ref.Kind, ref.Namespace} })
	return strings.Join(each(alike, func(same []applier.ObjectRef) string {
		others := each(same[1:], func(ref applier.ObjectRef) string { return ", " + ref.Name })
		return same[0].String() + strings.Join(others, "")
	}), "; ")
}
