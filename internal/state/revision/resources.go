package revision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// Bare returns a resource as it is stored, and its chart's files. Positions are left out, since any edit of a file moves them.
func Bare(r *schema.Resource) (*schema.Resource, []schema.File) {
	bare := at(r, schema.Position{})
	if bare.Chart == nil {
		return bare, nil
	}
	files := bare.Chart.Files
	bare.Chart.Files = nil
	return bare, files
}

// at returns a copy of a resource with one position for all of its parts.
func at(r *schema.Resource, source schema.Position) *schema.Resource {
	moved := *r
	moved.Source, moved.Objects = source, slices.Clone(r.Objects)
	for n := range moved.Objects {
		moved.Objects[n].Source = source
	}
	if r.Chart != nil {
		moved.Chart = new(*r.Chart)
		moved.Chart.Patches = slices.Clone(r.Chart.Patches)
		for n := range moved.Chart.Patches {
			moved.Chart.Patches[n].Source = source
		}
	}
	return &moved
}

// Resources reads stored resources, in the order of refs. A nil ref gives nil. keys has those that the refs name.
// source is their position in messages.
func (s Store) Resources(ctx context.Context, refs []*state.DataRef, keys map[string]Key, source string) ([]*schema.Resource, error) {
	var names []string
	for _, ref := range refs {
		for _, part := range ref.Parts() {
			names = append(names, part.Blob)
		}
	}
	blobs, err := s.Read(ctx, names...)
	if err != nil {
		return nil, err
	}
	resources := make([]*schema.Resource, len(refs))
	for n, ref := range refs {
		if ref == nil {
			continue
		}
		if resources[n], err = s.resource(blobs, ref, keys, source); err != nil {
			return nil, lost{err}
		}
	}
	return resources, nil
}

func (s Store) resource(blobs map[string]*Blob, ref *state.DataRef, all map[string]Key, source string) (*schema.Resource, error) {
	keys := pick(all, ref.KeyNames())
	failed := func(part state.Stored, err error) error {
		return fmt.Errorf("reading Secret %s/%s: %w", s.secrets.Namespace, s.part(part.Blob, 0).Name, cmp.Or(err, errors.New("it is damaged: it lacks "+part.Digest)))
	}
	blob, err := blobs[ref.Resource.Blob].open(ref.Resource.Digest, keys)
	if err != nil || blob.Resources[ref.Resource.Digest] == nil {
		return nil, failed(ref.Resource, err)
	}
	resource := at(blob.Resources[ref.Resource.Digest], schema.Position{File: source})
	if resource.Chart == nil {
		return resource, nil
	}
	if blob, err = cmp.Or(blobs[ref.Chart.Blob], &Blob{}).open(ref.Chart.Digest, keys); err != nil || len(blob.Charts[ref.Chart.Digest]) == 0 {
		return nil, failed(ref.Chart, err)
	}
	resource.Chart.Files = blob.Charts[ref.Chart.Digest]
	return resource, nil
}

// Revision reads what a revision's own blob says of it.
func (s Store) Revision(ctx context.Context, entry *state.Revision) (*Revision, error) {
	if len(entry.Blobs) == 0 {
		return nil, lost{errors.New("its run could not store it")}
	}
	p, err := s.read(ctx, entry.Blobs[0])
	if err == nil && p.Revision == nil {
		err = lost{fmt.Errorf("reading Secret %s/%s: it is damaged: it has no revision", s.secrets.Namespace, s.part(entry.Blobs[0], 0).Name)}
	}
	if err != nil {
		return nil, err
	}
	return p.Revision, nil
}
