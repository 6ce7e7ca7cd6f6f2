package render

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/parallel"
	"github.com/alchemy/alchemy/applier/internal/passwords"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart/funcs"
	"github.com/alchemy/alchemy/internal/state"
)

// ReadError means that an object which may hold a password could not be read.
type ReadError struct{ error }

func (e ReadError) Unwrap() error { return e.error }

// field is a string of the first pass that depends on a generated password.
type field struct {
	passwords.Field
	// index is its object's place in the first pass.
	index  int
	object *model.DesiredObject
	path   string
	record passwords.Record
}

func (f *field) inSecret() bool {
	return f.object.ID.Is(object.Secret) && strings.HasPrefix(f.path, "data")
}

var looksLikePassword = regexp.MustCompile(`(?i)pass|secret|token|key|credential`)

// mayHoldPassword is false for a value that is meant to change, such as an annotation that restarts the pods.
func (f *field) mayHoldPassword() bool {
	return f.inSecret() || !strings.Contains(f.path, "metadata.") && looksLikePassword.MatchString(f.path+" "+f.Rendered)
}

// generate returns the output to apply: with real generated values, and with the live text of each password that exists already.
func (r *renderer) generate(ctx context.Context, same bool) (*output, error) {
	if len(r.first.usage.Generated) == 0 {
		if r.in.Rotate {
			r.first.warnings = append(r.first.warnings, "there is nothing to rotate: the chart generates no value")
		}
		return r.first, nil
	}
	dependent, err := r.passwordFields(ctx, nil)
	if err == nil && !r.in.Rotate {
		err = r.readLive(ctx, dependent)
	}
	if err != nil {
		return nil, err
	}
	r.newPassword = slices.ContainsFunc(dependent, func(f *field) bool { return f.inSecret() && f.object.Hook == nil && f.Live == "" })
	p, matches := r.base, r.match(dependent)
	p.funcs = funcs.Options{Now: r.in.Now, Keep: map[string]string{}}
	r.recordedPasswords = map[string]string{}
	for _, m := range slices.Backward(matches) {
		if p.funcs.Keep[m.ID] = m.Text; m.field.record.Has(m.Text) {
			r.recordedPasswords[m.ID] = m.Text
		}
	}
	out, err := r.run(ctx, p)
	for _, value := range out.usage.Generated {
		r.in.Masker.AddLikely(value.Text)
	}
	if err != nil {
		// The repeatable pass succeeded, so the message may quote a password.
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("%s", r.origin().Public.Only(err.Error())))
	}
	k := keeper{renderer: r, out: out, sameInputs: same || r.in.SameInputs || len(r.first.missing) > 0}
	if err := k.keepRest(ctx, dependent, matches, p.funcs.Keep); err != nil {
		return nil, err
	}
	r.recordPasswords(out, dependent)
	return out, nil
}

func passwordsOf(out *output) (found []passwords.Password) {
	for _, value := range out.usage.Generated {
		if !value.Renewed {
			found = append(found, passwords.Password{ID: value.ID, Text: value.Text})
		}
	}
	return found
}

// passwordFields lists the fields that change when the passwords do, other than those that are fixed.
func (r *renderer) passwordFields(ctx context.Context, fixed func(id string) bool) (found []*field, err error) {
	p := r.base
	p.funcs.VaryPasswords, p.funcs.Keep = true, map[string]string{}
	for _, value := range r.first.usage.Generated {
		if value.Renewed || fixed != nil && fixed(value.ID) {
			p.funcs.Keep[value.ID] = value.Text
		}
	}
	if len(p.funcs.Keep) == len(r.first.usage.Generated) {
		return nil, nil
	}
	varied, err := r.run(ctx, p)
	if err != nil {
		return nil, r.explain(ctx, err)
	}
	for n, paths := range differences(r.first, varied) {
		if len(paths) == 0 {
			continue
		}
		o := r.first.objects[n]
		own, other := fields.Leaves(o.Body.Content()), fields.Leaves(contentOf(counterpart(r.first.objects, n, varied.objects)))
		for _, path := range sets.List(paths) {
			if text, isText := own[path].(string); isText {
				variant, _ := other[path].(string)
				found = append(found, &field{Field: passwords.Field{Rendered: text, Varied: variant}, index: n, object: o, path: path})
			}
		}
	}
	return found, nil
}

// readLive gives the fields their live values. It reads nothing unless one of them may hold a password.
func (r *renderer) readLive(ctx context.Context, dependent []*field) error {
	if !slices.ContainsFunc(dependent, (*field).mayHoldPassword) {
		return nil
	}
	byObject := list.GroupBy(dependent, func(f *field) *model.DesiredObject { return f.object })
	return parallel.Each(slices.Collect(maps.Keys(byObject)), func(o *model.DesiredObject) error {
		found, err := r.in.Cluster.Lookup(ctx, o.Kind(), cmp.Or(o.ID.Namespace, r.in.Spec.Namespace), o.ID.Name)
		if err != nil {
			return ReadError{o.Wrap(err)}
		}
		if len(found) == 0 || object.Field[string](found[0].Body, "metadata", "deletionTimestamp") != "" {
			return nil
		}
		leaves, record := fields.Leaves(found[0].Body), r.recordOf(object.KeyOf(found[0].Body))
		for _, f := range byObject[o] {
			f.Live, _ = leaves[f.path].(string)
			f.record = record
		}
		return nil
	})
}

func (r *renderer) recordOf(key object.Key) passwords.Record {
	var lengths []int
	digests := sets.New[string]()
	for _, entry := range r.in.Recorded.EntriesFor(model.ObjectID{Cluster: r.in.ClusterLabel, Key: key}) {
		for _, generated := range entry.Generated {
			if digests.Insert(generated.Digest); generated.Length > 0 && !slices.Contains(lengths, generated.Length) {
				lengths = append(lengths, generated.Length)
			}
		}
	}
	return passwords.Record{Lengths: lengths, Has: func(text string) bool { return digests.Has(r.in.Recorded.ObjectKey(key).DigestOf([]byte(text))) }}
}

// liveMatch is a password's text in one live field.
type liveMatch struct {
	passwords.Match
	field *field
}

// match finds the passwords' live texts, the most reliable first: a Secret's before any other's, and a whole value before a part of one.
func (r *renderer) match(dependent []*field) (matches []liveMatch) {
	all := passwordsOf(r.first)
	// Outside a Secret, text that is also in a name refers to that object.
	unnamed := list.Filter(all, func(p passwords.Password) bool {
		return !slices.ContainsFunc(r.first.objects, func(o *model.DesiredObject) bool { return strings.Contains(o.ID.Name, p.Text) })
	})
	for _, f := range list.Filter(dependent, func(f *field) bool { return f.Live != "" && f.mayHoldPassword() }) {
		wanted := unnamed
		if f.inSecret() {
			wanted = all
		}
		for _, m := range passwords.Find(f.Field, wanted, f.record) {
			matches = append(matches, liveMatch{m, f})
		}
	}
	rank := func(m liveMatch) (n int) {
		if !m.field.inSecret() {
			n += 2
		}
		if !m.Whole {
			n++
		}
		return n
	}
	slices.SortStableFunc(matches, func(a, b liveMatch) int { return cmp.Compare(rank(a), rank(b)) })
	return matches
}

// template stands for everything but the passwords that the field is made from.
func (f *field) template() string { return f.path + "\n" + f.Rendered }

// recordPasswords notes, by keyed digests, what the next render needs to tell the passwords from the text around them.
func (r *renderer) recordPasswords(out *output, dependent []*field) {
	for index, own := range list.GroupBy(dependent, func(f *field) int { return f.index }) {
		o := counterpart(r.first.objects, index, out.objects)
		if own = list.Filter(own, func(f *field) bool { return !strings.Contains(f.path, "metadata.") }); o == nil || len(own) == 0 {
			continue
		}
		digest := func(text string) string { return r.in.Recorded.ObjectKey(o.ID.Key).DigestOf([]byte(text)) }
		leaves := fields.Leaves(o.Body.Content())
		o.Generated = list.Map(own, func(f *field) state.Generated { return state.Generated{Digest: digest(f.template())} })
		for _, p := range passwordsOf(out) {
			shows := func(f *field) bool {
				return f.mayHoldPassword() && passwords.Contains(fmt.Sprint(leaves[f.path]), p.Text)
			}
			if slices.ContainsFunc(own, shows) {
				o.Generated = append(o.Generated, state.Generated{Length: len(p.Text), Digest: digest(p.Text)})
			} else if o.ID.Is(object.Secret) {
				o.Generated = append(o.Generated, state.Generated{Digest: digest(p.ID)}) // a field may hide it
			}
		}
	}
}
