package resolve

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	kuberuntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/applier/internal/late"
	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/drawn"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/secret/secrets"
	"github.com/alchemy/alchemy/schema"
)

// presence is marked like a field, on an object that a chart makes or not depending on a secret.
const presence = "(presence)"

// buildMarked is the real build, with all that depends on a secret marked in its objects and hidden in its
// text. That is whatever comes out otherwise in a twin build, which has placeholders for the secrets.
func (b builder) buildMarked(ctx context.Context, masker *mask.Masker) (build, error) {
	made, err := b.build(ctx, late.Real)
	ownSecrets := list.Filter(made.objects, func(o *model.DesiredObject) bool { return o.ID.Is(object.Secret) })
	for _, secret := range ownSecrets {
		masker.AddSecret(secret.Body.Content())
	}
	takesSecrets := len(secrets.Parts(b.resource.Spec)) > 0 || b.lookups.foundSecret
	if !takesSecrets && !b.mayHaveDrawn(ownSecrets) {
		masker.AddProse(made.notes)
		return made, err
	}
	twin, twinErr := b.build(ctx, late.WithoutSecrets)
	origin := mask.Origin{Public: mask.WordsOf(func() []string { return publicTexts(b.resource.Spec) })}
	if err = hideError(origin, err, twinErr); err != nil {
		return build{}, err
	}
	made.renderErr = hideError(origin, made.renderErr, twin.renderErr)
	for n, warning := range made.warnings {
		if !slices.Contains(twin.warnings, warning) {
			made.warnings[n] = origin.Public.Only(warning)
		}
	}
	if twinErr != nil || twin.renderErr != nil {
		made.notes = origin.Public.Only(made.notes)
	} else {
		made.notes = origin.Text(made.notes, twin.notes)
	}
	masker.AddProse(made.notes)
	return made, b.markObjects(ctx, made.objects, bodiesOf(twin.objects), origin, takesSecrets)
}

// mayHaveDrawn reports whether a chart may have drawn a value for one of its Secrets, which it may use elsewhere too.
// It has not if they all came out as they were last sent, and nothing of it has needed masking so far.
func (b builder) mayHaveDrawn(ownSecrets []*model.DesiredObject) bool {
	if b.resource.Spec.Chart == nil || len(ownSecrets) == 0 {
		return false
	}
	sent := map[string]bool{}
	for _, entry := range b.resource.Entries() {
		if len(entry.Masked) > 0 {
			return true
		}
		sent[entry.Digest] = true
	}
	return slices.ContainsFunc(ownSecrets, func(secret *model.DesiredObject) bool {
		placed := kuberuntime.DeepCopyJSON(secret.Body.Content())
		object.Place(placed, true, b.resource.Spec.Namespace)
		return !sent[b.recorded.Digest(placed)]
	})
}

func (b builder) markObjects(ctx context.Context, objects []*model.DesiredObject, twins drawn.Render, origin mask.Origin, takesSecrets bool) error {
	bodies := bodiesOf(objects)
	// A boolean that is turned over may take a whole object away, though little in it is secret.
	withSameBooleans := sync.OnceValue(func() drawn.Render {
		how := late.WithoutSecrets
		how.SameBooleans = true
		again, _ := b.build(ctx, how) // what it fails to build counts as secret
		return bodiesOf(again.objects)
	})
	for n, o := range objects {
		twin := drawn.Twin(bodies, n, twins)
		if takesSecrets && object.KeyOf(twin) != o.ID.Key {
			if o.Body = o.Body.MarkSecret([]string{presence}); b.takesBooleans() {
				twin = drawn.Twin(bodies, n, withSameBooleans())
			}
			if object.KeyOf(twin) != o.ID.Key && b.hasSecretName(ctx, o, origin) {
				return fmt.Errorf("%s: the name of a %s is made from a secret, and names are shown and recorded: give that value in plain text", o.Source.File, o.ID.Kind)
			}
		}
		o.Body = o.Body.MarkSecret(origin.Fields(bodies[n], twin))
	}
	return context.Cause(ctx)
}

// hasSecretName judges a name that is not its twin's. It may also be random, or have a hash in it.
func (b builder) hasSecretName(ctx context.Context, o *model.DesiredObject, origin mask.Origin) bool {
	if o.Index != model.FromChart || o.Body.HasPlaceholders() || origin.Public.Explains(o.ID.Namespace+" "+o.ID.Name) {
		return false
	}
	again, _ := b.build(ctx, late.Real) // what it fails to make again counts as random
	return slices.ContainsFunc(again.objects, func(other *model.DesiredObject) bool { return other.ID == o.ID })
}

// hideError keeps an error whole only if the twin failed in the same words.
func hideError(origin mask.Origin, err, twin error) error {
	if err == nil || twin != nil && twin.Error() == err.Error() || errors.Is(err, context.Canceled) {
		return err
	}
	return errors.New(origin.Public.Only(err.Error()))
}

func bodiesOf(objects []*model.DesiredObject) drawn.Render {
	return list.Map(objects, func(o *model.DesiredObject) map[string]any { return o.Body.Content() })
}

// publicTexts is all that a resource is made from, with its secrets as written.
func publicTexts(spec *schema.Resource) []string {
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
}
