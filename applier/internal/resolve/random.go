package resolve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/drawn"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// keepRandomValues gives a chart's objects the live values of what it draws at random for its Secrets.
func (x *expansion) keepRandomValues(ctx context.Context, d *draft) error {
	if d.Spec.Chart == nil || d.Pending {
		return nil
	}
	live, overwrites := map[int]map[string]any{}, false
	for n, o := range d.built {
		if secret := x.live[o.ID]; o.ID.Is(object.Secret) && model.Exists(secret) {
			live[n] = secret.Object
			for key, value := range object.Field[map[string]any](o.Body.Content(), "data") {
				before := object.Field[string](secret.Object, "data", key)
				overwrites = overwrites || before != "" && value != before
			}
		}
	}
	if x.rotates(d) && len(live) > 0 && !overwrites {
		d.Warn("there is nothing to rotate: the chart draws none of its Secrets' values at random")
	}
	if x.rotates(d) || !overwrites {
		return nil
	}
	renders := []drawn.Render{bodiesOf(d.built)}
	for len(renders) < drawn.Renders {
		again, err := x.builder(d).build(ctx, late.Real)
		if err = cmp.Or(err, again.renderErr); err != nil {
			// It made the same a moment ago, and its message may quote a secret.
			return cmp.Or(context.Cause(ctx), errors.New("the chart failed when it was rendered again, to find the random values that must be kept"))
		}
		renders = append(renders, bodiesOf(again.objects))
		if !drawn.InSecrets(renders[0], renders[1]) {
			return nil
		}
	}
	kept := drawn.Keep(renders, live)
	for n, o := range d.built {
		o.Body, o.Digest = o.Body.WithContent(kept.Render[n]), x.Recorded.Digest(kept.Render[n])
	}
	for _, text := range kept.Kept {
		x.Out.Masker.AddLikely(text)
	}
	for _, warning := range kept.Warnings {
		if d.Scope == model.Whole {
			d.Warn("%s", warning)
		}
	}
	return nil
}

func (r *Resolver) rotates(d *draft) bool { return slices.Contains(r.Request.Rotate, d.ID) }

func (r *Resolver) checkRotations(selected []*draft) error {
	for _, id := range r.Request.Rotate {
		if !slices.ContainsFunc(selected, func(d *draft) bool { return d.ID == id && d.Spec.Chart != nil }) {
			return fmt.Errorf("--rotate %s: this run has no HelmChart with that id", id)
		}
	}
	return nil
}

// hiddenToRotate keeps a chart's own Secrets from its lookups, or it would keep their values by itself.
func (r *Resolver) hiddenToRotate(d *draft) func(object.Key) bool {
	return func(key object.Key) bool {
		return r.rotates(d) && key.Is(object.Secret) && slices.ContainsFunc(d.Entries(), func(entry *state.Entry) bool { return entry.Key == key })
	}
}

func (r *Resolver) explainRotation(d *draft, renderErr error) error {
	if renderErr == nil || !r.rotates(d) {
		return renderErr
	}
	return fmt.Errorf("%w\n--rotate hides the chart's Secrets from its lookups; if it will not draw new values, set them in its values", renderErr)
}
