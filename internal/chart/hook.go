package chart

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/alchemy/alchemy/internal/object"
)

// Hook says when Helm would apply an object, and when it would delete it.
type Hook struct {
	// Events are some of pre-install, post-install, pre-upgrade and post-upgrade.
	Events []string
	Weight int
	// DeletePolicies has Helm's names, and its default where the chart gives none.
	DeletePolicies []string
}

var (
	appliedEvents = []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade"}
	deleteEvents  = []string{"pre-delete", "post-delete"}
	knownEvents   = slices.Concat(appliedEvents, deleteEvents, []string{"pre-rollback", "post-rollback", "test", "test-success"})
)

func isHook(body map[string]any) bool {
	_, has := object.Field[map[string]any](body, "metadata", "annotations")[release.HookAnnotation]
	return has
}

// admitHook reports whether a hook is ever applied, and notes those that a user would miss.
func (r *Release) admitHook(body map[string]any) bool {
	key := object.KeyOf(body)
	name := key.Kind + " " + key.Name
	events := annotationList(body, release.HookAnnotation)
	for _, event := range events {
		if !slices.Contains(knownEvents, event) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s is left out, as Helm does not know the hook %q", name, event))
			return false
		}
	}
	if len(among(events, deleteEvents)) > 0 {
		r.DeleteHooks = append(r.DeleteHooks, name)
	}
	return len(among(events, appliedEvents)) > 0
}

// hookOf is nil for an object that is no install or upgrade hook.
func hookOf(body map[string]any) *Hook {
	events := among(annotationList(body, release.HookAnnotation), appliedEvents)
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
