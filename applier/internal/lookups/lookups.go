// Package lookups works out which of a stack's objects can change what a chart learnt from the cluster. It sends no request.
package lookups

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
)

// Any reports whether the render asked the cluster anything.
func Any(render *state.Render) bool { return render != nil && len(render.Lookups)+len(render.APIs) > 0 }

// Finds reports whether one of the render's lookups would return the object.
func Finds(render *state.Render, key object.Key) bool {
	return slices.ContainsFunc(render.Lookups, func(asked object.Key) bool {
		return asked.GroupKind() == key.GroupKind() && (asked.Name == "" || asked.Name == key.Name) &&
			(asked.Namespace == "" || key.Namespace == "" || asked.Namespace == key.Namespace)
	})
}

// APIsOf lists the APIs that a CRD or an APIService brings, as .Capabilities names them. defines is nil for any other object.
func APIsOf(key object.Key, defines *object.Definition) []string {
	if version, group, _ := strings.Cut(key.Name, "."); key.Is(object.APIService) {
		return []string{group + "/" + version}
	}
	if defines == nil {
		return nil
	}
	return defines.APIs()
}

// Tests reports whether the render tested for one of the APIs, or for a kind in one.
func Tests(render *state.Render, apis []string) bool {
	return slices.ContainsFunc(apis, func(api string) bool {
		return slices.ContainsFunc(render.APIs, func(tested string) bool {
			return tested == state.AllAPIs || tested == api || len(apis) == 1 && strings.HasPrefix(tested, api+"/")
		})
	})
}

// Answers is a digest of the other resources' objects that bear on a chart's questions. Comparing it with the recorded one
// shows, with no request, whether the stack has changed any of them since, in this run or in an earlier one.
func Answers(recorded *model.Recorded, resources map[string]*state.Resource, chart, cluster string, render *state.Render) string {
	if !Any(render) {
		return ""
	}
	var lines []string
	for id, resource := range resources {
		for _, entry := range resource.Objects {
			switch apis := APIsOf(entry.Key, entry.Defines); {
			case id == chart || entry.Cluster != cluster || entry.UID == "":
			case Finds(render, entry.Key):
				lines = append(lines, fmt.Sprintln(entry.Key, entry.UID, entry.Digest))
			case Tests(render, apis):
				lines = append(lines, fmt.Sprintln(apis))
			}
		}
	}
	slices.Sort(lines)
	return recorded.ResourceKey(chart).DigestOf([]byte(strings.Join(slices.Compact(lines), "")))
}

// Outdated reports whether the stack has changed something that a recorded chart asked about, since that was rendered.
func Outdated(recorded *model.Recorded, resources map[string]*state.Resource, chart string) bool {
	record := resources[chart]
	render := record.LastRender()
	return Any(render) && render.Answers != Answers(recorded, resources, chart, record.Cluster, render)
}
