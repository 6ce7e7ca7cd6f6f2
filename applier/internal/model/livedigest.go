package model

import (
	"encoding/json"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// LiveDigest stands for one body having been applied to an object, which has not been written since but for its status.
// It needs only the object's metadata. It is empty if that would not show a write, as with some aggregated APIs.
func (r *Recorded) LiveDigest(key object.Key, sentDigest string, live *kube.Object) string {
	if live.GetResourceVersion() == "" {
		return ""
	}
	version := map[string]any{"resourceVersion": live.GetResourceVersion()}
	// A generation, unlike a resourceVersion, stays when a controller writes the status. It does not cover the metadata.
	if live.GetGeneration() != 0 {
		metadata := object.Field[map[string]any](live.Object, "metadata")
		writers := list.Filter(object.Items(metadata, "managedFields"), func(entry map[string]any) bool { return entry["subresource"] != "status" })
		version = map[string]any{"generation": metadata["generation"], "labels": metadata["labels"], "annotations": metadata["annotations"], "managedFields": writers}
	}
	encoded, _ := json.Marshal(version) // it came from JSON
	return r.ObjectKey(key).DigestOf([]byte(sentDigest), []byte(live.GetUID()), encoded)
}
