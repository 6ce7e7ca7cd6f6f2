// Package digest hashes values, for fingerprints and names.
package digest

import (
	"crypto/sha256"
	"encoding/base64"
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

// writeJSON writes what json.Marshal returns, without ever holding that for a chart's megabytes of files.
func writeJSON(to hash.Hash, value any) {
	switch v := value.(type) {
	case []any:
		if v != nil {
			writeList(to, v, func(item any) { writeJSON(to, item) })
			return
		}
	case []schema.File:
		if v != nil {
			writeList(to, v, func(file schema.File) { writeFile(to, file) })
			return
		}
	}
	text, _ := json.Marshal(value) // every reader of a stack's files refuses what JSON cannot hold
	to.Write(text)
}

func writeList[T any](to hash.Hash, items []T, write func(T)) {
	to.Write([]byte("["))
	for n, item := range items {
		if n > 0 {
			to.Write([]byte(","))
		}
		write(item)
	}
	to.Write([]byte("]"))
}

func writeFile(to hash.Hash, file schema.File) {
	if file.Data == nil {
		writeJSON(to, file)
		return
	}
	to.Write([]byte(`{"name":`))
	writeJSON(to, file.Name)
	to.Write([]byte(`,"data":"`))
	data := base64.NewEncoder(base64.StdEncoding, to)
	_, _ = data.Write(file.Data) // a hash takes all
	_ = data.Close()
	to.Write([]byte(`"}`))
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
