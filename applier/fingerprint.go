package applier

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
)

// keyed is a digest that gives no way to guess a secret in the content.
func (r *run) keyed(content map[string]any) string {
	mac := hmac.New(sha256.New, r.before.Key)
	_ = json.NewEncoder(mac).Encode(content) // it came from JSON, and a hash takes any write
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

func (r *run) written(s *step) string { return r.keyed(map[string]any{"written": s.Fingerprint}) + "." }

// sameAsWritten reports whether nothing but late values can have changed since the resource was applied.
func (r *run) sameAsWritten(s *step) bool {
	return s.record != nil && strings.HasPrefix(s.record.Fingerprint, r.written(s))
}

// fingerprint covers the resource as written and its late values. It is empty while one is unknown.
func (r *run) fingerprint(s *step) string {
	texts, known := r.texts(s.holes(), "", nil)
	if !known {
		return ""
	}
	return r.written(s) + r.keyed(map[string]any{"holes": texts})
}
