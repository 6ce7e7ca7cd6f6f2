package resolve

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/schema"
)

// readSecrets masks each secret before any text can quote it. A run that applies needs them all.
func (r *Resolver) readSecrets(ctx context.Context, drafts []*draft) error {
	var errs []error
	for _, d := range drafts {
		for _, part := range late.Parts(d.Spec) {
			if part.Kind != schema.PartSecret || slices.Contains(d.Secrets, part.Text) {
				continue
			}
			d.Secrets = append(d.Secrets, part.Text)
			value, known, err := r.Secrets(ctx, part.Text)
			switch {
			case err != nil:
				errs = append(errs, d.Wrap(fmt.Errorf("${secret.%s}: %w", part.Text, err)))
			case known:
				r.Out.Masker.Add(value)
				r.Values.Set(part, value)
			case r.Request.Goal == model.Repair:
			case r.Request.Preview:
				d.Note("%s is not set, so its value is unknown, and counts as a change", part.Text)
			default:
				errs = append(errs, d.Wrap(fmt.Errorf("${secret.%s}: the environment variable %[1]s is unset or empty", part.Text)))
			}
		}
	}
	return errors.Join(errs...)
}

// markSecrets marks the fields that depend on a secret: those that come out
// otherwise when the resource is built without its secrets, and those that quote one.
func (x *expansion) markSecrets(ctx context.Context, d *draft) {
	if len(d.Secrets) == 0 && d.Spec.Chart == nil {
		return
	}
	var without twins
	if len(d.Secrets) > 0 {
		built, _ := x.builder(d).build(ctx, late.WithoutSecrets) // what it fails to build counts as secret
		without = twinsOf(built.objects)
	}
	for _, o := range list.Filter(d.Objects, func(o *model.DesiredObject) bool { return !o.ID.Is(object.Secret) }) {
		var dependent map[string]bool
		twin := true
		if without != nil {
			dependent, twin = without.differing(o)
		}
		var paths []string
		for path, leaf := range fields.Leaves(o.Body.Content()) {
			// A template that does not quote a secret may make a number of it.
			if text := fmt.Sprint(leaf); !twin || dependent[path] || x.Out.Masker.Text(text) != text {
				paths = append(paths, path)
			}
		}
		o.Body = o.Body.MarkSecret(paths)
	}
}

// warnOfRedrawnSecrets warns where a chart would overwrite a Secret with a value that it makes anew on each render.
func (x *expansion) warnOfRedrawnSecrets(ctx context.Context, d *draft) {
	var again twins
	for _, o := range d.Objects {
		live := x.live[o.ID]
		if o.Index != model.FromChart || !o.ID.Is(object.Secret) || !model.Exists(live) {
			continue
		}
		for _, change := range fields.Compare(live.Object, fields.Overlay(live.Object, o.Body.Content())) {
			if change.Before == nil {
				continue
			}
			if again == nil {
				built, _ := x.builder(d).build(ctx, late.Real) // a failure only costs the warning
				again = twinsOf(built.objects)
			}
			if redrawn, _ := again.differing(o); redrawn[change.Path] {
				d.Warn("%s: the chart makes %s anew on each render, so this overwrites the live value; set it in the chart's values", o.ID.Key, change.Path)
			}
		}
	}
}
