// Package revision stores what is needed to apply a stack's past revisions again, in Secrets beside its state.
//
// A blob is one gzipped JSON document, written once. Each revision has its own blob, with the
// resources that no earlier one has. Each chart, and each large resource, is stored in a separate blob.
package revision

import (
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"

	kubejson "sigs.k8s.io/json"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/internal/state/chunk"
	"github.com/alchemy/alchemy/schema"
)

// Version is the format of the blobs that this release writes.
const Version = 2

// Blob is one stored document. It never holds the value of a ${secret.NAME}: a plan has only late values and ciphertext.
type Blob struct {
	Version  int       `json:"version"`
	Revision *Revision `json:"revision,omitempty"`
	// Resources and Charts are by digest. A resource has no positions, and its chart no files.
	Resources map[string]*schema.Resource `json:"resources,omitempty"`
	Charts    map[string][]schema.File    `json:"charts,omitempty"`
	// Sealed has, by digest, the resources and charts that may hold a value of a Secret in another namespace. Format 1 has none.
	Sealed map[string][]byte `json:"sealed,omitempty"`
}

// Revision is what one run set out to deploy, and where that came from.
type Revision struct {
	Origin
	// Plan is the plan without its resources, and with its secret params masked.
	Plan schema.Plan `json:"plan"`
	// SealedParams has those that are masked in Plan until they are decrypted.
	SealedParams *SealedParams `json:"sealedParams,omitempty"`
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
	// Alchemy is the version that did the run.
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

// format allows a blob twice a plan's size, since a chart's files grow by a third in base64.
var format = chunk.Format[Blob]{SecretType: "alchemy/revision", DataKey: "pack", Level: gzip.BestSpeed, MaxSize: 2 * schema.MaxPlanSize}

func decode(secrets ...*kube.Object) (*Blob, error) {
	text, err := format.Join(secrets...)
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return parse(text)
}

func parse(text []byte) (*Blob, error) {
	var blob Blob
	unknown, err := kubejson.UnmarshalStrict(text, &blob) // this decoder keeps whole numbers as int64
	switch {
	case blob.Version > Version:
		return nil, fmt.Errorf("it has format %d, and this release reads up to %d: upgrade Alchemy", blob.Version, Version)
	case err != nil || blob.Version < 1:
		return nil, fmt.Errorf("it is damaged: %w", cmp.Or(err, errors.New("it has no version")))
	case len(unknown) > 0:
		// Ignoring the field would change what a rollback applies.
		return nil, fmt.Errorf("a newer release wrote it (%w): upgrade Alchemy", unknown[0])
	}
	return &blob, nil
}
