// Package normalize rewrites what server-side apply would refuse or mishandle
// into what the object means to Helm and kubectl. It asks no cluster.
package normalize

import (
	"encoding/base64"
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Object changes body, and returns a warning for each list entry that it merged.
// It fails if no body that the server takes has the same meaning.
func Object(body map[string]any) (warnings []string, err error) {
	key := object.KeyOf(body)
	dropServerFields(key, body)
	if _, builtin := object.BuiltinScope(key.GroupKind()); !builtin {
		return nil, nil
	}
	if key.Is(object.Secret) {
		encodeStringData(body)
	}
	dropPlaceholders(key, body)
	if key.Is(object.CRD) {
		return nil, nil // its schema describes other objects, and a null in it may be meant
	}
	dropNulls(body)
	return mergeRepeats(key, body)
}

// encodeStringData sends stringData as data. The server keeps no owner for stringData, so it would never remove a dropped key.
func encodeStringData(secret map[string]any) {
	plain := object.Field[map[string]any](secret, "stringData")
	data := object.Field[map[string]any](secret, "data")
	if data == nil {
		data = map[string]any{}
	}
	for name, value := range plain {
		// Any other type stays, for the server to refuse.
		if text, ok := value.(string); ok || value == nil {
			data[name], secret["data"] = base64.StdEncoding.EncodeToString([]byte(text)), data
			delete(plain, name)
		}
	}
	if plain != nil && len(plain) == 0 {
		delete(secret, "stringData")
	}
}

// freeForm fields hold the user's keys, not the API's.
var freeForm = []string{"data", "binaryData", "labels", "annotations"}

// dropNulls takes an empty field to mean an absent one. Sent as null it would be owned, and reset at every apply.
func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			if child == nil {
				delete(value, name)
			} else if !slices.Contains(freeForm, name) {
				dropNulls(child)
			}
		}
	case []any:
		for _, child := range value {
			dropNulls(child)
		}
	}
}
