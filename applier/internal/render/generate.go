package render

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/applier/internal/passwords"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/chart/funcs"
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
	record recorded
	// shifted means that its live value may be that of another entry of its list.
	shifted bool
}

func (f *field) inSecret() bool {
	return f.object.ID.Is(object.Secret) && strings.HasPrefix(f.path, "data")
}

var looksLikePassword = regexp.MustCompile(`(?i)pass|secret|token|key|credential|://[^/\s]*:[^/\s]+@`)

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
		if len(dependent) > 0 && !same {
			err = r.inferRecords(ctx)
		}
		err = cmp.Or(err, r.readLive(ctx, dependent))
	}
	if err != nil {
		return nil, err
	}
	r.regenerates = slices.ContainsFunc(dependent, func(f *field) bool { return f.inSecret() && f.object.Hook == nil && f.Live == "" })
	p, matches := r.base, r.match(dependent)
	p.funcs = funcs.Options{Now: r.in.Now, Keep: map[string]string{}}
	r.recordedPasswords = map[string]string{}
	for _, m := range slices.Backward(matches) {
		if p.funcs.Keep[m.ID] = m.Text; m.field.record.has(m.Text) {
			r.recordedPasswords[m.ID] = m.Text
		}
	}
	if !r.in.Rotate {
		if err := (mover{r, p.funcs.Keep}).follow(ctx, dependent); err != nil {
			return nil, err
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
	if r.in.Rotate {
		r.sendIdleHooks(out, dependent)
	}
	r.recordPasswords(out, dependent)
	return out, nil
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

// template stands for everything but the passwords that the field is made from.
func (f *field) template() string { return f.path + "\n" + f.Rendered }
