package render

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/state"
)

func (r *renderer) hasSecretValues() bool {
	return slices.ContainsFunc(late.Parts(r.in.Spec), r.in.Values.IsMasked)
}

func (r *renderer) takesSecrets() bool { return r.hasSecretValues() || r.first.foundSecret }

func (r *renderer) runFilled(ctx context.Context, filling late.Filling) (*output, error) {
	p := r.base
	p.filling = filling
	return r.run(ctx, p)
}

// withSameBooleans is the placeholder render with each encrypted boolean as it is.
func (r *renderer) withSameBooleans(ctx context.Context) (*output, error) {
	filling := late.WithoutSecrets
	filling.SameBooleans = true
	return r.runFilled(ctx, filling)
}

// origin knows the words that the resource is made from, with its secrets as written.
func (r *renderer) origin() mask.Origin {
	return mask.Origin{Public: mask.WordsOf(func() []string {
		spec := r.in.Spec
		texts := []string{spec.ID, spec.Namespace}
		for _, o := range spec.Objects {
			texts = append(texts, fmt.Sprint(o.Body))
		}
		if c := spec.Chart; c != nil {
			texts = append(texts, c.ReleaseName, fmt.Sprint(c.Values, c.Patches))
			for _, file := range c.Files {
				texts = append(texts, file.Name, string(file.Data))
			}
		}
		return texts
	})}
}

// explain keeps an error whole only if it cannot quote a secret: the placeholder render fails in the same words.
func (r *renderer) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if r.takesSecrets() {
		if _, other := r.runFilled(ctx, late.WithoutSecrets); other == nil || other.Error() != err.Error() {
			err = errors.New(r.origin().Public.Only(err.Error()))
		}
	}
	if r.in.Rotate {
		return fmt.Errorf("%w\n--rotate hides the chart's Secrets from its lookups; if it will not generate new values, set them in its values", err)
	}
	return err
}

// markSecrets marks the fields that depend on a secret or on a generated value, and hides those in the notes and warnings.
// They are the ones that differ in the placeholder render, which has placeholders for the secrets and repeatable generated values.
func (r *renderer) markSecrets(ctx context.Context, out *output) error {
	for _, o := range out.objects {
		if o.ID.Is(object.Secret) {
			r.in.Masker.AddSecret(o.Body.Content())
		}
	}
	public, origin := r.first, r.origin()
	var failed error
	if r.takesSecrets() {
		public, failed = r.runFilled(ctx, late.WithoutSecrets)
	}
	if public == out {
		r.in.Masker.AddProse(out.notes)
		return nil
	}
	for n, warning := range out.warnings {
		if !slices.Contains(public.warnings, warning) {
			out.warnings[n] = origin.Public.Only(warning)
		}
	}
	if failed != nil {
		out.notes = origin.Public.Only(out.notes)
	} else {
		out.notes = origin.Text(out.notes, public.notes)
	}
	r.in.Masker.AddProse(out.notes)

	// A boolean that is turned over may take a whole object away, though little in it is secret.
	withSameBooleans := sync.OnceValue(func() *output { again, _ := r.withSameBooleans(ctx); return again })
	for n, o := range out.objects {
		repeatable, other := counterpart(out.objects, n, r.first.objects), counterpart(out.objects, n, public.objects)
		if repeatable != nil && (other == nil || other.ID != repeatable.ID) {
			if o.Body = o.Body.MarkSecret([]string{model.Presence}); takesBooleans(r.in.Spec) {
				other = counterpart(out.objects, n, withSameBooleans().objects)
			}
			isNamedBySecret := o.Index == model.FromChart && !o.Body.HasPlaceholders() && (other == nil || other.ID != repeatable.ID)
			if isNamedBySecret && repeatable.ID == o.ID && !origin.Public.Explains(o.ID.Namespace+" "+o.ID.Name) {
				return fmt.Errorf("%s: the name of a %s is made from a secret, and names are shown and recorded: give that value in plain text", o.Source.File, o.ID.Kind)
			}
		}
		secret := sync.OnceValue(func() sets.Set[string] { return differing(contentOf(repeatable), contentOf(other)) })
		o.Body = o.Body.MarkSecret(list.Filter(origin.Fields(o.Body.Content(), contentOf(other)), func(path string) bool {
			return !isLabel(path) || slices.ContainsFunc(secret().UnsortedList(), func(leaf string) bool { return fields.Under(leaf, path) })
		}))
		if len(o.Generated) > 0 {
			for _, path := range sets.List(secret().Intersection(differing(o.Body.Content(), contentOf(repeatable)))) {
				o.Generated = append(o.Generated, state.Generated{Digest: r.recordedIn(o.ID.Key).digest(fromSecret(path))})
			}
		}
		// All of a Secret's keys are masked anyway, but a run without the secrets must know which depend on one.
		if o.Index == model.FromChart && o.ID.Is(object.Secret) && !slices.Contains(o.Body.SecretFields(), "data") {
			own := fields.Leaves(o.Body.Content())
			o.Body = o.Body.MarkSecret(list.Filter(sets.List(secret()), func(path string) bool { return fields.Under(path, "data") && own[path] != nil }))
		}
	}
	return nil
}

// markFoundPasswords marks the generated values that the chart reads back from its own objects, where no state has marked them yet.
func (r *renderer) markFoundPasswords(ctx context.Context, out *output) {
	p := r.base
	unrecorded := list.Filter(slices.Collect(maps.Keys(r.first.found)), func(key object.Key) bool {
		return !key.Is(object.Secret) && r.declares(r.first, key) && !slices.ContainsFunc(r.in.Entries, func(e *state.Entry) bool { return e.Key == key })
	})
	if len(unrecorded) == 0 {
		return
	}
	p.hidden = slices.Concat(p.hidden, unrecorded)
	fresh, err := r.run(ctx, p)
	if err != nil || len(fresh.usage.Generated) == 0 {
		return
	}
	p.funcs.VaryPasswords, p.funcs.VaryRenewed = true, true
	varied, _ := r.run(ctx, p) // what it fails to render differs
	for n, paths := range differences(fresh, varied) {
		if o := counterpart(fresh.objects, n, out.objects); o != nil {
			o.Body = o.Body.MarkSecret(list.Filter(sets.List(paths), func(path string) bool { return !isLabel(path) && path != "metadata.name" }))
		}
	}
	out.notes = r.origin().Text(out.notes, fresh.notes)
}

// isLabel is true for the fields that show a generated value, as names do.
func isLabel(path string) bool {
	return strings.Contains(path, "metadata.labels") || strings.Contains(path, "selector")
}

// hasSecretSwitches reports whether a secret decides which objects or fields there are, which no render without it can tell.
func (r *renderer) hasSecretSwitches(ctx context.Context) bool {
	if !r.hasSecretValues() || len(r.first.missing) > 0 {
		return false
	}
	other, err := r.runFilled(ctx, late.Filling{Placeholder: model.Placeholder, ForSecrets: model.Placeholder, SameBooleans: true})
	if err != nil || len(other.objects) != len(r.first.objects) {
		return true
	}
	for n, o := range r.first.objects {
		own, others := o.Body.Content(), other.objects[n].Body.Content()
		if len(differing(own, others)) > 0 && !sets.KeySet(fields.Leaves(own)).Equal(sets.KeySet(fields.Leaves(others))) {
			return true
		}
	}
	return false
}
