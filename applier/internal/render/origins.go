package render

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/passwords"
	"github.com/alchemy/alchemy/internal/k8s/fields"
)

// markUnknown finds the fields that depend on a late value which is not known: they differ with another placeholder.
func (r *renderer) markUnknown(ctx context.Context, out *output) {
	if !slices.ContainsFunc(out.objects, func(o *model.DesiredObject) bool { return o.Body.HasPlaceholders() }) {
		return
	}
	other, _ := r.runFilled(ctx, late.OtherPlaceholders) // what it fails to render counts as unknown
	others := other.objects
	if takesBooleans(r.in.Spec) {
		// With its booleans turned over, a chart may not render the same objects.
		rest, _ := r.runFilled(ctx, late.OtherTexts)
		others = slices.Concat(others, rest.objects)
	}
	for n, o := range out.objects {
		repeatable := counterpart(out.objects, n, r.first.objects)
		i := slices.IndexFunc(others, func(other *model.DesiredObject) bool {
			return repeatable != nil && other.ID == repeatable.ID && (other.Hook == nil) == (o.Hook == nil)
		})
		if o.Origins.UnknownIdentity = i < 0; i >= 0 {
			o.Origins.Unknown = differing(repeatable.Body.Content(), others[i].Body.Content())
		}
	}
}

// varied is the output of a pass with other generated values and another time. It is out itself if that used neither.
func (r *renderer) varied(ctx context.Context, p pass, out *output) *output {
	if len(out.usage.Generated) == 0 && !out.usage.Clock {
		return out
	}
	p.funcs.VaryPasswords, p.funcs.VaryRenewed = true, true
	p.funcs.Now = p.funcs.Now.AddDate(1, 1, 1).Add(time.Hour + time.Minute + 1111111111*time.Nanosecond)
	if other, err := r.run(ctx, p); err == nil {
		return other
	}
	return out
}

// markVolatile finds the fields that no later render would give again.
func (r *renderer) markVolatile(ctx context.Context, out *output, same *match) {
	others := []*output{r.first, r.varied(ctx, r.base, r.first)}
	if same != nil {
		others = append(others, same.output) // it differs only by the chart's own earlier writes
	}
	for n, paths := range differences(out, others...) {
		out.objects[n].Origins.Volatile = paths
	}
	r.unmarkPreserved(ctx, out)
}

// unmarkPreserved takes back the fields whose only generated text is a recorded password, such as a URL or a configuration file.
// Every render gives them again, so a change to the text around the password is drift.
func (r *renderer) unmarkPreserved(ctx context.Context, out *output) {
	if len(r.recordedPasswords) == 0 {
		return
	}
	p, texts := r.base, slices.Collect(maps.Values(r.recordedPasswords))
	p.funcs.Keep = r.recordedPasswords
	for n, varying := range differences(out, r.varied(ctx, p, out)) {
		o := out.objects[n]
		steady := o.Origins.Volatile.Difference(varying)
		if len(steady) == 0 {
			continue
		}
		leaves := fields.Leaves(o.Body.Content())
		for path := range steady {
			shows := func(password string) bool { return passwords.Contains(fmt.Sprint(leaves[path]), password) }
			// A template may hide from the placeholders that it uses a secret there. The last real render saw it.
			lacksSecret := len(out.missing) > 0 && r.recordedIn(o.ID.Key).has(fromSecret(path))
			if !strings.Contains(path, "metadata.") && slices.ContainsFunc(texts, shows) && !lacksSecret {
				o.Origins.Volatile.Delete(path)
				o.Origins.Preserved = o.Origins.Preserved.Union(sets.New(path))
			}
		}
	}
}

// markRegenerated marks the objects that have lost a generated value which other objects share, as a certificate and its bundle do.
func (r *renderer) markRegenerated(ctx context.Context, out *output) error {
	sharing := list.Filter(out.objects, func(o *model.DesiredObject) bool { return o.Hook == nil && len(o.Origins.Volatile) > 0 })
	if !r.in.Repairs || len(sharing) < 2 || len(out.usage.Generated) == 0 {
		return nil
	}
	err := parallel.Each(sharing, func(o *model.DesiredObject) error {
		paths := list.Filter(o.Origins.Volatile.UnsortedList(), func(path string) bool { return !strings.Contains(path, "metadata.") })
		if len(paths) == 0 || o.Origins.Volatile.Has("metadata.name") || o.IsTransient() {
			return nil
		}
		live, err := r.liveBody(ctx, o.Kind(), o.ID.Key)
		if err != nil {
			return ReadError{o.Wrap(err)}
		}
		own, leaves := fields.Leaves(o.Body.Content()), fields.Leaves(live)
		o.Origins.Regenerated = slices.ContainsFunc(paths, func(path string) bool { return own[path] != nil && leaves[path] == nil })
		return nil
	})
	r.regenerates = r.regenerates || slices.ContainsFunc(sharing, func(o *model.DesiredObject) bool { return o.Origins.Regenerated })
	return err
}

// onlyFills reports whether a render without the external values differs from this one only in fields that it knows to depend on them.
func (r *renderer) onlyFills(ctx context.Context) bool {
	if len(r.first.missing) > 0 || !slices.ContainsFunc(late.Parts(r.in.Spec), late.IsImported) {
		return false
	}
	without := *r
	without.in.Values, without.in.WithPlaceholders = r.in.Values.WithoutExternal(), true
	one, err := without.runFilled(ctx, late.Real)
	other, otherErr := without.runFilled(ctx, late.OtherPlaceholders)
	sameID := func(a, b *model.DesiredObject) bool { return a.ID == b.ID }
	if err != nil || otherErr != nil || !slices.EqualFunc(r.first.objects, one.objects, sameID) || !slices.EqualFunc(one.objects, other.objects, sameID) {
		return false
	}
	return slices.EqualFunc(differences(one, other), differences(r.first, one), sets.Set[string].IsSuperset)
}
