package render

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/passwords"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart/funcs"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// recorded is what the state has of the passwords in one object. After a kill it has the old ones, and then the new.
type recorded struct {
	key       state.DigestKey
	generated []state.Generated
}

func (r *renderer) recordedIn(key object.Key) recorded {
	found := recorded{key: r.in.Recorded.ObjectKey(key)}
	for _, entry := range r.in.Recorded.EntriesFor(model.ObjectID{Cluster: r.in.ClusterLabel, Key: key}) {
		found.generated = append(found.generated, entry.Generated...)
	}
	if len(found.generated) > 0 {
		return found
	}
	for _, entry := range list.Filter(r.inferred, func(entry *state.Entry) bool { return entry.Key == key }) {
		found.generated = append(found.generated, entry.Generated...)
	}
	return found
}

// inferRecords stands in for the records that Helm or an older state lacks. It finds the live passwords where the last values put them.
func (r *renderer) inferRecords(ctx context.Context) error {
	earlier := *r
	earlier.in.SameInputs = true
	if earlier.in.Spec = r.earlierSpec(); earlier.in.Spec == nil {
		return nil
	}
	first, err := earlier.run(ctx, r.base)
	if earlier.first = first; err != nil {
		return context.Cause(ctx) // a later chart need not accept those values
	}
	dependent, err := earlier.passwordFields(ctx, nil)
	if err == nil {
		err = earlier.readLive(ctx, dependent)
	}
	byID := list.GroupBy(passwordsOf(first), func(p funcs.Generated) string { return p.ID })
	for _, m := range earlier.match(dependent) {
		p := byID[m.ID][0]
		p.Text = m.Text
		r.in.Masker.AddLikely(p.Text)
		for _, key := range r.keysOf(m.field.object) {
			generated := []state.Generated{r.recordedIn(key).entryFor(p)}
			r.inferred = append(r.inferred, &state.Entry{Key: key, Version: m.field.object.Version, Hook: m.field.object.Hook != nil, Generated: generated})
		}
	}
	return err
}

// earlierSpec is nil unless the release has other inputs than these, and no record of its passwords.
func (r *renderer) earlierSpec() *schema.Resource {
	if r.in.Baseline == nil || r.in.Baseline.Helm == nil {
		return r.in.Earlier
	}
	helm, spec := r.in.Baseline.Helm, *r.in.Spec
	if values, _, _ := r.in.Values.ChartValues(spec.Chart, late.Real); helm.HasValues(values) {
		return nil
	}
	spec.Chart = new(*spec.Chart)
	spec.Chart.Values, spec.Chart.LateValues = helm.Values, nil
	return &spec
}

func (r recorded) entryFor(p funcs.Generated) state.Generated {
	return state.Generated{
		Length: len(p.Text), Digest: r.digest(p.Text), Site: r.digest(p.Site), Item: r.digest(p.Item), Names: strings.Join(list.Map(p.Names, r.digest), " "),
	}
}

func (r recorded) digest(text string) string {
	if text == "" {
		return ""
	}
	return r.key.DigestOf([]byte(text))
}

// index is -1 for a text that is not recorded.
func (r recorded) index(text string) int {
	digest := r.digest(text)
	return slices.IndexFunc(r.generated, func(g state.Generated) bool { return g.Digest == digest })
}

func (r recorded) has(text string) bool { return r.index(text) >= 0 }

// passwords is the record in the form that finds them in a text.
func (r recorded) passwords() passwords.Record {
	record := passwords.Record{Has: r.has}
	for _, g := range r.generated {
		if g.Length > 0 && !slices.Contains(record.Lengths, g.Length) {
			record.Lengths = append(record.Lengths, g.Length)
		}
	}
	return record
}

// isFor reports whether a recorded password was generated for the same item of a loop as p, which is one of all.
// An item that has changed is still the same if it has kept one of its names, and no unchanged item claims either side.
func (r recorded) isFor(g state.Generated, p funcs.Generated, all []funcs.Generated) bool {
	item := r.digest(p.Item)
	if item == "" || g.Item == item {
		return item != ""
	}
	return slices.ContainsFunc(p.Names, func(name string) bool { return strings.Contains(g.Names, r.digest(name)) }) &&
		!slices.ContainsFunc(r.generated, func(other state.Generated) bool { return other.Item == item }) &&
		!slices.ContainsFunc(all, func(other funcs.Generated) bool { return r.digest(other.Item) == g.Item })
}

// fromSecret is recorded for a field that depends on both a password and a secret.
func fromSecret(path string) string { return "secret\n" + path }

// recordPasswords notes, by keyed digests, what the next render needs to tell the passwords from the text around them.
func (r *renderer) recordPasswords(out *output, dependent []*field) {
	for index, own := range list.GroupBy(dependent, func(f *field) int { return f.index }) {
		o := counterpart(r.first.objects, index, out.objects)
		if own = list.Filter(own, func(f *field) bool { return !strings.Contains(f.path, "metadata.") }); o == nil || len(own) == 0 {
			continue
		}
		digest, leaves := r.recordedIn(o.ID.Key).digest, fields.Leaves(o.Body.Content())
		o.Generated = list.Map(own, func(f *field) state.Generated { return state.Generated{Digest: digest(f.template())} })
		for _, p := range passwordsOf(out) {
			shows := func(f *field) bool {
				return f.mayHoldPassword() && passwords.Contains(fmt.Sprint(leaves[f.path]), p.Text)
			}
			if slices.ContainsFunc(own, shows) {
				o.Generated = append(o.Generated, r.recordedIn(o.ID.Key).entryFor(p))
			} else if o.ID.Is(object.Secret) {
				o.Generated = append(o.Generated, state.Generated{Digest: digest(p.ID)}) // a field may hide it
			}
		}
	}
}

func passwordsOf(out *output) []funcs.Generated {
	return list.Filter(out.usage.Generated, func(value funcs.Generated) bool { return !value.Renewed })
}
