package resolve

import (
	"context"
	"errors"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/secret/secrets"
	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/schema"
)

// readSecrets masks each secret before any text can quote it. A run that applies needs them all.
func (r *Resolver) readSecrets(ctx context.Context, resources []*model.Resource) error {
	var errs []error
	said := map[string]bool{}
	for _, d := range resources {
		r.addPublicText(d.Spec)
		failures := list.Map(secrets.Parts(d.Spec), func(part schema.Part) error { return r.readSecret(ctx, d, part) })
		// All the values of a file fail alike.
		for _, err := range append(failures, r.Secrets.Verify(ctx, d.Spec)) {
			if err != nil && !said[err.Error()] {
				said[err.Error()], errs = true, append(errs, d.Wrap(err))
			}
		}
	}
	for _, d := range resources {
		for _, reason := range r.Values.Unavailable(d.Spec) {
			d.LacksSecrets = true
			if r.Request.KeepLiveSecrets {
				r.Out.Warn("", "%s, so what depends on it keeps its live value", reason)
			} else if r.Request.Preview && !r.Request.AsApplied {
				d.Note("%s, so this resource cannot be compared, and counts as a change", reason)
			}
		}
	}
	return errors.Join(errs...)
}

func (r *Resolver) readSecret(ctx context.Context, d *model.Resource, part schema.Part) error {
	if part.Kind == schema.PartSecret {
		d.Secrets = append(d.Secrets, part.Text)
	}
	value, err := r.Secrets.Value(ctx, part)
	if why, unavailable := errors.AsType[*secrets.Unavailable](err); unavailable && r.Request.OptionalSecrets {
		r.Values.SetUnavailable(part, why.Reason)
		return nil
	}
	if err != nil {
		return err
	}
	// A file may be encrypted whole, with its common words.
	if part.Kind == schema.PartSecret {
		r.Out.Masker.Add(value)
	} else if value != "false" {
		r.Out.Masker.AddLikely(value)
	}
	r.Values.Set(part, value)
	return nil
}

// checkValues refuses an object that would send ciphertext in place of a password,
// or change a deployed value only because its dotenv file is now read differently.
func (r *Resolver) checkValues(d *model.DesiredResource, live model.Live) error {
	reread := r.Secrets.Reread(d.Spec)
	// The compiler has checked what is written in the files, and a rollback sends what was sent before.
	mayBeNew := d.Scope == model.Whole && !d.Spec.AllowCiphertext && r.Request.RestoredRevision == 0
	for _, o := range d.Objects {
		if mayBeNew && (o.Index == model.FromChart || len(d.Spec.Objects[o.Index].LateValues) > 0) {
			if err := sops.RefuseCiphertext(o.Body.Content()); err != nil {
				return d.Wrap(err)
			}
		}
		for _, key := range reread {
			if model.Exists(live[o.ID]) {
				if err := key.Check(live[o.ID].Object, o.Body.Content()); err != nil {
					return d.Wrap(o.Wrap(err))
				}
			}
		}
	}
	return nil
}

// addPublicText keeps the stack's own names whole in messages, should a secret be such a word.
func (r *Resolver) addPublicText(spec *schema.Resource) {
	r.Out.Masker.AddPublic(r.Request.Stack.Name, r.Request.Stack.Stage, spec.ID, spec.Namespace)
	for _, o := range spec.Objects {
		r.Out.Masker.AddBody(o.Body, nil)
	}
}
