// Package digest hashes values, for fingerprints and names.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
)

// Of hashes a value's JSON, in which keys are sorted.
func Of(value any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(value) // every reader of a stack's files refuses what JSON cannot hold
	return hex.EncodeToString(sum.Sum(nil))
}

// Short is short enough for a name.
func Short(value any) string { return Of(value)[:8] }

// Fit shortens a name that is too long, and keeps it distinct from others.
func Fit(name string, longest int) string {
	if len(name) <= longest {
		return name
	}
	suffix := "-" + Short(name)
	return strings.TrimRight(name[:longest-len(suffix)], "-") + suffix
}
