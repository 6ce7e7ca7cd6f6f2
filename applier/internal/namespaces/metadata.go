package namespaces

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/managers"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

func pathOf(section, name string) string { return fields.Child("metadata."+section, name) }

// labelsAndAnnotations picks from a body's metadata those that pass the test.
func labelsAndAnnotations(body map[string]any, test func(section, name string) bool) map[string]any {
	picked := map[string]any{}
	for _, section := range []string{"labels", "annotations"} {
		entries := maps.Clone(object.Field[map[string]any](body, "metadata", section))
		maps.DeleteFunc(entries, func(name string, _ any) bool { return !test(section, name) })
		if len(entries) > 0 {
			picked[section] = entries
		}
	}
	return picked
}

func all(string, string) bool { return true }

// pathsIn lists the paths of what labelsAndAnnotations returned.
func pathsIn(metadata map[string]any) (paths []string) {
	for section := range metadata {
		for name := range object.Field[map[string]any](metadata, section) {
			paths = append(paths, pathOf(section, name))
		}
	}
	return paths
}

// union is list.Union, but never nil, which stands for unknown.
func union(a, b []string) []string { return append([]string{}, list.Union(a, b)...) }

// liveMetadata is the labels and annotations that any stack has applied, less those that this write drops.
// It drops one only if this stack may have sent it, and no other stack records it.
func (n *sharedNamespace) liveMetadata(o *model.DesiredObject, live *kube.Object, readOthers ReadOthers) (map[string]any, error) {
	owners := managers.Of(live)
	var failure error
	isDropped := func(path string) bool {
		if o.Labels != model.LabelsDropping || slices.Contains(o.Metadata.Applied, path) || !n.unrecorded && !slices.Contains(n.sent, path) {
			return false
		}
		others, err := readOthers(o.ID)
		if err != nil {
			failure = err
		}
		return !slices.ContainsFunc(others.Protecting(o.ID), func(other model.OtherEntry) bool {
			return slices.Contains(other.Metadata, path) || n.unrecorded && other.MaySend(path)
		})
	}
	kept := labelsAndAnnotations(live.Object, func(section, name string) bool {
		return owners.WeOwn(fieldpath.MakePathOrDie("metadata", section, name)) && !isDropped(pathOf(section, name))
	})
	return kept, failure
}
