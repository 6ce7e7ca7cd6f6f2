// Package revision stores what is needed to apply a stack's past revisions again, in Secrets beside its state.
//
// A blob is one gzipped JSON document, written once. Each revision has a blob of its own, with the
// resources that no earlier one has. A chart, and any large resource, has a blob to itself.
package revision

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	kubejson "sigs.k8s.io/json"

	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Version is the format of the blobs that this release writes.
const Version = 1

// Blob holds no secret's value: a plan has only late values and ciphertext.
type Blob struct {
	Version  int       `json:"version"`
	Revision *Revision `json:"revision,omitempty"`
	// Resources and Charts are by digest. A resource has no positions, and its chart no files.
	Resources map[string]*schema.Resource `json:"resources,omitempty"`
	Charts    map[string][]schema.File    `json:"charts,omitempty"`
}

// Revision is what one run set out to deploy, and where that came from.
type Revision struct {
	Origin
	// Plan is the plan without its resources, and with its secret params masked.
	Plan schema.Plan `json:"plan"`
	// Changes counts the resources by action.
	Changes   map[string]int           `json:"changes,omitempty"`
	Clusters  map[string]state.Cluster `json:"clusters"`
	Resources []Entry                  `json:"resources"`
}

// Origin is where a run came from.
type Origin struct {
	// Job is the URL of the CI job.
	Job    string `json:"job,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Dirty means that the work tree differed from the commit.
	Dirty   bool   `json:"dirty,omitempty"`
	Message string `json:"message,omitempty"`
	// Alchemy is the version that made the run.
	Alchemy string `json:"alchemy,omitempty"`
}

// Entry is one resource of a revision.
type Entry struct {
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Cluster string `json:"cluster"`
	// DataRef is nil if it is not known how the resource was applied.
	DataRef *state.DataRef `json:"form,omitempty"`
}

// maxSize bounds a blob once it is decompressed. A chart's files grow by a third in base64.
const maxSize = 2 * schema.MaxPlanSize

func encode(p *Blob) ([]byte, error) {
	var compressed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed) // the level is valid
	if err := writeJSON(zip, *p); err != nil {
		return nil, err
	}
	err := zip.Close()
	return compressed.Bytes(), err
}

// writeJSON writes a chart's files one at a time, since an encoder would take four times the chart's size for all at once.
// A gzip.Writer keeps its first error for Close.
func writeJSON(zip *gzip.Writer, p Blob) error {
	charts := p.Charts
	p.Charts = nil
	rest, err := json.Marshal(p)
	if err != nil || len(charts) == 0 {
		_, _ = zip.Write(rest)
		return err
	}
	_, _ = fmt.Fprintf(zip, `%s,"charts":{`, bytes.TrimSuffix(rest, []byte("}")))
	for n, digest := range slices.Sorted(maps.Keys(charts)) {
		_, _ = fmt.Fprintf(zip, "%s%q:[", commaBefore(n), digest)
		for n, file := range charts[digest] {
			_, _ = io.WriteString(zip, commaBefore(n))
			_ = json.NewEncoder(zip).Encode(file) // a name and bytes always encode
		}
		_, _ = io.WriteString(zip, "]")
	}
	_, _ = io.WriteString(zip, "}}")
	return nil
}

func commaBefore(entry int) string {
	if entry == 0 {
		return ""
	}
	return ","
}

func decode(compressed []byte) (*Blob, error) {
	zip, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	text, err := io.ReadAll(io.LimitReader(zip, maxSize))
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	var p Blob
	unknown, err := kubejson.UnmarshalStrict(text, &p) // this decoder keeps whole numbers as int64
	switch {
	case p.Version > Version:
		return nil, fmt.Errorf("it has format %d, and this release reads up to %d: upgrade Alchemy", p.Version, Version)
	case err != nil || p.Version < 1:
		return nil, fmt.Errorf("it is damaged: %w", cmp.Or(err, errors.New("it has no version")))
	case len(unknown) > 0:
		// Applied without the field, it would mean something else.
		return nil, fmt.Errorf("a newer release wrote it (%w): upgrade Alchemy", unknown[0])
	}
	return &p, nil
}
