// Package digest hashes values, for fingerprints and names.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"strings"

	"github.com/alchemy/alchemy/schema"
)

// Of hashes a value's JSON, in which keys are sorted.
func Of(value any) string {
	sum := sha256.New()
	writeJSON(sum, value)
	sum.Write([]byte("\n"))
	return hex.EncodeToString(sum.Sum(nil))
}

// writeJSON encodes a chart's files one by one. Every run hashes them, and all at once they would take five times their size.
func writeJSON(sum hash.Hash, value any) {
	if items, _ := value.([]any); len(items) > 0 {
		writeList(sum, items)
	} else if files, _ := value.([]schema.File); len(files) > 0 {
		writeList(sum, files)
	} else {
		text, _ := json.Marshal(value) // every reader of a stack's files refuses what JSON cannot hold
		sum.Write(text)
	}
}

func writeList[T any](sum hash.Hash, items []T) {
	separator := "["
	for _, item := range items {
		sum.Write([]byte(separator))
		writeJSON(sum, item)
		separator = ","
	}
	sum.Write([]byte("]"))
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
