package normalize

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// keyedList is a list in which an apply may not repeat a key.
type keyedList struct {
	name string
	key  []string
	// fold gives the later of two entries the meaning of both. If it is nil, the later one simply counts.
	fold func(earlier, later map[string]any) error
}

// The lists that are not here, such as containers, may not repeat a key for Helm or kubectl either.
var (
	metadataLists = []keyedList{{name: "ownerReferences", key: []string{"uid"}}}
	accountLists  = []keyedList{{name: "secrets", key: []string{"name"}}, {name: "imagePullSecrets", key: []string{"name"}}}
	serviceLists  = []keyedList{{name: "ports", key: []string{"port", "protocol"}}}
	podLists      = []keyedList{
		{name: "volumes", key: []string{"name"}},
		{name: "imagePullSecrets", key: []string{"name"}},
		{name: "hostAliases", key: []string{"ip"}, fold: foldHostAliases},
		{name: "topologySpreadConstraints", key: []string{"topologyKey", "whenUnsatisfiable"}},
	}
	containerLists = []keyedList{
		{name: "env", key: []string{"name"}},
		{name: "volumeMounts", key: []string{"mountPath"}},
		{name: "ports", key: []string{"containerPort", "protocol"}, fold: foldPorts},
	}
)

// mergeRepeats makes one entry of those that share a key, in the place of the last.
func mergeRepeats(key object.Key, body map[string]any) (warnings []string, err error) {
	merge := func(holder map[string]any, lists []keyedList) {
		for _, list := range lists {
			repeated, failed := list.merge(holder)
			warnings, err = append(warnings, repeated...), errors.Join(err, failed)
		}
	}
	metadata := object.Field[map[string]any](body, "metadata")
	merge(metadata, metadataLists)
	dropRepeatedFinalizers(metadata)
	switch {
	case key.Is(object.ServiceAccount):
		merge(body, accountLists)
	case key.Is(object.Service):
		merge(object.Field[map[string]any](body, "spec"), serviceLists)
	}
	pod := object.Field[map[string]any](object.PodTemplate(body), "spec")
	merge(pod, podLists)
	for _, container := range containersOf(pod) {
		warnings = slices.Concat(warnings, resolveShadowedEnv(container), numberProbePorts(container))
		merge(container, containerLists)
	}
	slices.Sort(warnings)
	return slices.Compact(warnings), err
}

func (l keyedList) merge(holder map[string]any) (warnings []string, err error) {
	entries := object.Items(holder, l.name)
	// An entry that is no map stays, for the server to refuse.
	if len(entries) < 2 || len(entries) != len(object.Field[[]any](holder, l.name)) {
		return nil, nil
	}
	last := map[string]int{}
	for n, entry := range entries {
		last[l.keyOf(entry)] = n
	}
	var kept []any
	for n, entry := range slices.Backward(entries) {
		switch key := l.keyOf(entry); {
		case last[key] == n:
			kept = append(kept, entry)
		case l.fold == nil:
			warnings = append(warnings, fmt.Sprintf("repeats %s %s; the last one is applied", l.name, key))
		default:
			if err := l.fold(entry, entries[last[key]]); err != nil {
				return nil, fmt.Errorf("it repeats %s %s %w", l.name, key, err)
			}
			warnings = append(warnings, fmt.Sprintf("repeats %s %s; they are applied as one", l.name, key))
		}
	}
	slices.Reverse(kept)
	holder[l.name] = kept
	return warnings, nil
}

func (l keyedList) keyOf(entry map[string]any) string {
	var values []string
	for _, field := range l.key {
		if value := entry[field]; value != nil && (field != "protocol" || protocolOf(entry) != "TCP") {
			values = append(values, fmt.Sprint(value))
		}
	}
	return strings.Join(values, "/")
}

func protocolOf(port map[string]any) string {
	return cmp.Or(object.Field[string](port, "protocol"), "TCP")
}

func foldHostAliases(earlier, later map[string]any) error {
	later["hostnames"] = distinct(slices.Concat(object.Field[[]any](earlier, "hostnames"), object.Field[[]any](later, "hostnames")))
	return nil
}

func dropRepeatedFinalizers(metadata map[string]any) {
	if names := object.Field[[]any](metadata, "finalizers"); len(names) > 1 {
		metadata["finalizers"] = distinct(names)
	}
}

func distinct(values []any) []any {
	seen := map[string]bool{}
	return slices.DeleteFunc(values, func(value any) bool {
		text := fmt.Sprint(value)
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

func containersOf(pod map[string]any) []map[string]any {
	return slices.Concat(object.Items(pod, "containers"), object.Items(pod, "initContainers"), object.Items(pod, "ephemeralContainers"))
}
