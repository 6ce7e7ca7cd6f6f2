package state

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// DigestKey makes digests that give no way to guess a secret in what they cover.
type DigestKey []byte

// Digest is that of an object's body, or of other JSON data.
func (k DigestKey) Digest(content map[string]any) string {
	encoded, _ := json.Marshal(content) // it came from JSON
	return k.DigestOf(encoded, []byte("\n"))
}

// DigestOf is Digest for bytes.
func (k DigestKey) DigestOf(parts ...[]byte) string {
	mac := hmac.New(sha256.New, k)
	for _, part := range parts {
		mac.Write(part)
	}
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

// Keys are a state's digest keys. They are never shown.
type Keys struct {
	// Key is for all that has no other.
	Key DigestKey `json:"key,omitempty"`
	// MovedKeys has the key of each resource, release and object that was moved here from a state with another.
	// Their digests still hold, so no pod restarts and no hook runs.
	MovedKeys map[string]DigestKey `json:"movedKeys,omitempty"`
}

// ResourceKey is for a resource's fingerprints.
func (k Keys) ResourceKey(id string) DigestKey { return k.named(resourceKeyName(id)) }

// ReleaseKey is for the record of a chart's render. It goes by the chart's identity, which outlasts a change of id.
func (k Keys) ReleaseKey(identity string) DigestKey { return k.named(identity) }

// ObjectKey is for the digests of an object, so that they agree between the resources that share it.
func (k Keys) ObjectKey(key object.Key) DigestKey {
	if len(k.MovedKeys) == 0 {
		return k.Key
	}
	return k.named(objectKeyName(key))
}

func (k Keys) named(name string) DigestKey {
	if key, moved := k.MovedKeys[name]; moved {
		return key
	}
	return k.Key
}

func resourceKeyName(id string) string { return "resource " + id }

func objectKeyName(key object.Key) string {
	if _, builtin := object.BuiltinScope(key.GroupKind()); !builtin {
		key.Namespace = "" // which is not settled yet when it is rendered
	}
	return "object " + key.Group + "/" + key.String()
}

// keyNames lists what has digests in a record.
func keyNames(id string, r *Resource) []string {
	names := []string{resourceKeyName(id)}
	if r.Release != nil {
		names = append(names, r.Identity)
	}
	for _, entry := range r.Objects {
		names = append(names, objectKeyName(entry.Key))
	}
	return names
}

// receiveKeys takes the keys of another state's records, except for what has digests here already.
func (s *State) receiveKeys(from *State, ids []string) {
	if len(s.Resources) == 0 && s.History.Last == 0 {
		s.Keys = Keys{Key: from.Key}
	}
	moved := map[string]DigestKey{}
	for id, r := range s.Resources {
		for _, name := range keyNames(id, r) {
			moved[name] = s.named(name)
		}
	}
	for _, id := range ids {
		for _, name := range keyNames(id, from.Resources[id]) {
			if moved[name] == nil {
				moved[name] = from.named(name)
			}
		}
	}
	maps.DeleteFunc(moved, func(_ string, key DigestKey) bool { return bytes.Equal(key, s.Key) })
	s.MovedKeys = moved
}
