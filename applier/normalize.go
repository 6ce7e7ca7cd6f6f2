package applier

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/internal/object"
)

// normalize rewrites what server-side apply would mishandle into what the
// user meant. It changes body, and returns the list entries that were repeated.
func normalize(key object.Key, body map[string]any) (repeated []string) {
	if key.Is(object.Secret) {
		encodeStringData(body)
	}
	if _, builtin := object.BuiltinScope(key.GroupKind()); !builtin {
		return nil
	}
	dropBlankCABundles(body)
	if key.Is(object.CRD) {
		return nil // its schema describes other objects, and is not one
	}
	eachMap(body, func(fields map[string]any) {
		dropNulls(fields)
		repeated = append(repeated, dropRepeats(fields)...)
	})
	slices.Sort(repeated)
	return repeated
}

// freeForm fields hold the user's keys, not the API's.
var freeForm = []string{"data", "binaryData", "labels", "annotations"}

func eachMap(value any, visit func(map[string]any)) {
	switch value := value.(type) {
	case map[string]any:
		visit(value)
		for name, child := range value {
			if !slices.Contains(freeForm, name) {
				eachMap(child, visit)
			}
		}
	case []any:
		for _, child := range value {
			eachMap(child, visit)
		}
	}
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

// dropBlankCABundles leaves the field to whatever injects it.
func dropBlankCABundles(body map[string]any) {
	holders := []map[string]any{
		object.Field[map[string]any](body, "spec"),
		object.Field[map[string]any](body, "spec", "conversion", "webhook", "clientConfig"),
	}
	for _, webhook := range object.Items(body, "webhooks") {
		holders = append(holders, object.Field[map[string]any](webhook, "clientConfig"))
	}
	for _, holder := range holders {
		bundle, err := base64.StdEncoding.DecodeString(strings.TrimSpace(object.Field[string](holder, "caBundle")))
		if err == nil && strings.TrimSpace(string(bundle)) == "" {
			delete(holder, "caBundle")
		}
	}
}

// dropNulls takes an empty field to mean an absent one. Sent as null it would be owned, and reset at every apply.
func dropNulls(fields map[string]any) {
	for name, value := range fields {
		if value == nil {
			delete(fields, name)
		}
	}
}

// listKeys names the fields that tell a list's entries apart, for the lists in which the server takes no repeat.
var listKeys = map[string][]string{
	"env": {"name"}, "volumes": {"name"}, "imagePullSecrets": {"name"}, "volumeMounts": {"mountPath"},
	"hostAliases": {"ip"}, "ports": {"containerPort", "port", "protocol"},
	"topologySpreadConstraints": {"topologyKey", "whenUnsatisfiable"},
}

// dropRepeats keeps the last of the entries that share a key.
func dropRepeats(fields map[string]any) (repeated []string) {
	for name, keys := range listKeys {
		entries := object.Items(fields, name)
		if len(entries) < 2 || len(entries) != len(object.Field[[]any](fields, name)) || !keyed(name, fields) {
			continue
		}
		last := map[string]int{}
		for n, entry := range entries {
			last[entryKey(entry, keys)] = n
		}
		var kept []any
		for n, entry := range entries {
			if key := entryKey(entry, keys); last[key] == n {
				kept = append(kept, entry)
			} else {
				repeated = append(repeated, name+" "+key)
			}
		}
		fields[name] = kept
	}
	return repeated
}

// keyed tells a container's or a Service's ports from those of a NetworkPolicy or of Endpoints, which may repeat.
func keyed(list string, holder map[string]any) bool {
	return list != "ports" || holder["image"] != nil || holder["selector"] != nil
}

func entryKey(entry map[string]any, keys []string) string {
	var values []string
	for _, key := range keys {
		if value := entry[key]; value != nil && (key != "protocol" || value != "TCP") {
			values = append(values, fmt.Sprint(value))
		}
	}
	return strings.Join(values, "/")
}
