package kube

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Read is a request for one object, and its answer.
type Read struct {
	Ref    Ref
	Detail Detail
	// Expected is a hint that the object exists.
	Expected bool

	// Object is nil if there is none.
	Object *Object
	Err    error
}

// listFrom is how many objects of one collection make a list cheaper than a read of each.
const listFrom = 6

// ReadAll answers the reads in as few round trips as it can.
func (c *Client) ReadAll(ctx context.Context, reads []*Read) {
	collections := map[Collection][]*Read{}
	for _, read := range reads {
		collections[read.Ref.Collection] = append(collections[read.Ref.Collection], read)
	}
	var group sync.WaitGroup
	for in, reads := range collections {
		group.Go(func() {
			if len(reads) >= listFrom {
				reads = c.readByList(ctx, in, reads)
			}
			for _, read := range reads {
				group.Go(func() { read.Object, read.Err = c.Get(ctx, read.Ref, read.Detail) })
			}
		})
	}
	group.Wait()
}

// readByList returns the reads that a list could not answer.
func (c *Client) readByList(ctx context.Context, in Collection, reads []*Read) (rest []*Read) {
	bodies := 0
	for _, read := range reads {
		if read.Detail == Whole && read.Expected {
			bodies++
		}
	}
	detail := Detail(bodies >= listFrom)
	listed, err := c.Probing().List(ctx, in, "", detail)
	if apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) || apierrors.IsNotFound(err) {
		return reads
	}
	named := make(map[string]*Object, len(listed))
	for _, found := range listed {
		named[found.GetName()] = found
	}
	for _, read := range reads {
		read.Object, read.Err = named[read.Ref.Name], err
		if read.Object != nil && read.Detail == Whole && detail == Metadata {
			rest = append(rest, read)
		}
	}
	return rest
}
