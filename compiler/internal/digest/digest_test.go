package digest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/alchemy/alchemy/schema"
)

// Fingerprints are stored, so they must stay the hash of a line of JSON.
func TestOfIsTheHashOfTheJSON(t *testing.T) {
	files := []schema.File{{Name: "<a>\xff"}, {Name: "b", Data: []byte{}}, {Name: "c", Data: []byte("1")}, {Name: "d", Data: make([]byte, 5000)}}
	for _, value := range []any{nil, "<", []any(nil), []any{}, []any{1, []any{files, []schema.File(nil), []schema.File{}}, map[string]any{"b": 1, "a": files}}} {
		text, err := json.Marshal(value)
		if want := fmt.Sprintf("%x", sha256.Sum256(append(text, '\n'))); err != nil || Of(value) != want {
			t.Errorf("%.80s has the digest %s, want %s (%v)", text, Of(value), want, err)
		}
	}
}
