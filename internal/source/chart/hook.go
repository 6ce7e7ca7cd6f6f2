package chart

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// Hook says when Helm would apply an object, and when it would delete it.
type Hook struct {
	// Events are those of its events that the chart was rendered for.
	Events []string
	Weight int
	// Order is its place among the release's hooks, in the order in which Helm runs them.
	Order int
	// DeletePolicies has Helm's names, and its default where the chart gives none.
	DeletePolicies []string
}

// Helm's events.
const (
	PreInstall   = "pre-install"
	PostInstall  = "post-install"
	PreUpgrade   = "pre-upgrade"
	PostUpgrade  = "post-upgrade"
	PreRollback  = "pre-rollback"
	PostRollback = "post-rollback"
	PreDelete    = "pre-delete"
	PostDelete   = "post-delete"
	Test         = "test"
)

var (
	appliedEvents = []string{PreInstall, PostInstall, PreUpgrade, PostUpgrade}
	deleteEvents  = []string{PreDelete, PostDelete}
	knownEvents   = slices.Concat(appliedEvents, deleteEvents, []string{PreRollback, PostRollback, Test})
)

func isHook(body map[string]any) bool {
	_, has := object.Field[map[string]any](body, "metadata", "annotations")[release.HookAnnotation]
	return has
}

// admitHook reports whether a hook has one of the wanted events, and notes those that a user would miss.
func (r *Release) admitHook(body map[string]any, wanted []string) bool {
	key := object.KeyOf(body)
	name := key.Kind + " " + cmp.Or(key.Name, namePrefix(body))
	events := eventsOf(body)
	for _, event := range events {
		if !slices.Contains(knownEvents, event) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s is left out, as Helm does not know the hook %q", name, event))
			return false
		}
	}
	if len(among(events, deleteEvents)) > 0 {
		r.DeleteHooks = append(r.DeleteHooks, name)
	}
	return len(among(events, wanted)) > 0
}

// hookOf is nil for an object that is no hook of a wanted event.
func hookOf(body map[string]any, wanted []string) *Hook {
	events := among(eventsOf(body), wanted)
	if len(events) == 0 {
		return nil
	}
	// Helm too takes a weight that is no number for 0.
	weight, _ := strconv.Atoi(object.Field[string](body, "metadata", "annotations", release.HookWeightAnnotation))
	policies := annotationList(body, release.HookDeleteAnnotation)
	if policies[0] == "" && len(policies) == 1 {
		policies = []string{release.HookBeforeHookCreation.String()}
	}
	return &Hook{Events: events, Weight: weight, DeletePolicies: policies}
}

func eventsOf(body map[string]any) []string {
	events := annotationList(body, release.HookAnnotation)
	if n := slices.Index(events, "test-success"); n >= 0 {
		events[n] = Test // Helm 2's name
	}
	return events
}

// orderHooks numbers the hooks as Helm sorts them: by weight, then by name, then by kind.
func orderHooks(objects []Object) {
	hooks := slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return o.Hook == nil })
	writtenName := func(o Object) string {
		if namePrefix(o.Body) != "" {
			return ""
		}
		return object.KeyOf(o.Body).Name
	}
	slices.SortStableFunc(hooks, func(a, b Object) int {
		return cmp.Or(cmp.Compare(a.Hook.Weight, b.Hook.Weight), cmp.Compare(writtenName(a), writtenName(b)),
			compareKinds(object.KeyOf(a.Body).Kind, object.KeyOf(b.Body).Kind))
	})
	for n, o := range hooks {
		o.Hook.Order = n
	}
}

// compareKinds is Helm's order of installation, in which the kinds that it does not list come last.
func compareKinds(a, b string) int {
	rank := func(kind string) int {
		if n := slices.Index(releaseutil.InstallOrder, kind); n >= 0 {
			return n
		}
		return len(releaseutil.InstallOrder)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

func namePrefix(body map[string]any) string {
	return object.Field[string](body, "metadata", "generateName")
}

// generateName names a hook that has only a generateName, as the server would. The name is new for each
// revision, but not random: it is recorded before the object exists, and a run that is repeated finds it.
func generateName(body map[string]any, releaseName string, revision int, earlier []schema.Object) {
	const longestPrefix, suffixLength = 58, 5
	prefix := namePrefix(body)
	if prefix == "" || object.KeyOf(body).Name != "" {
		return
	}
	namesakes := 0
	for _, o := range earlier {
		if namePrefix(o.Body) == prefix {
			namesakes++
		}
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, releaseName, revision, prefix, eventsOf(body), namesakes)))
	object.Field[map[string]any](body, "metadata")["name"] = prefix[:min(len(prefix), longestPrefix)] + sum[:suffixLength]
}

func annotationList(body map[string]any, name string) []string {
	words := strings.Split(strings.ToLower(object.Field[string](body, "metadata", "annotations", name)), ",")
	for i, word := range words {
		words[i] = strings.TrimSpace(word)
	}
	return words
}

func among(words, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !slices.Contains(wanted, word) })
}
