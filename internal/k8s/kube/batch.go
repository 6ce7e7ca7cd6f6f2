package kube

import (
	"context"

	"golang.org/x/sync/errgroup"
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

// listLimit is how many objects a list may fetch to find the wanted ones, so that unrelated objects cannot make it expensive.
func listLimit(wanted int, detail Detail) int {
	if detail == Metadata {
		return max(4*wanted, 200) // small, and a cluster starts with some 70 ClusterRoles
	}
	return 4 * wanted
}

// maxQueued limits the queued reads, since each takes a goroutine.
const maxQueued = 1024

// ReadAll answers the reads in as few round trips as it can.
func (c *Client) ReadAll(ctx context.Context, reads []*Read) {
	collections := map[Collection][]*Read{}
	for _, read := range reads {
		collections[read.Ref.Collection] = append(collections[read.Ref.Collection], read)
	}
	var lists, gets errgroup.Group
	lists.SetLimit(maxQueued)
	gets.SetLimit(maxQueued)
	for in, reads := range collections {
		lists.Go(func() error {
			if len(reads) >= listFrom {
				reads = c.readByList(ctx, in, reads)
			}
			for _, read := range reads {
				gets.Go(func() error { read.Object, read.Err = c.Get(ctx, read.Ref, read.Detail); return nil })
			}
			return nil
		})
	}
	_, _ = lists.Wait(), gets.Wait() // each read has its own error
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
	listed, complete, err := c.NoRetryOnForbidden().ListUpTo(ctx, in, detail, listLimit(len(reads), detail))
	if apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) || apierrors.IsNotFound(err) {
		return reads
	}
	named := make(map[string]*Object, len(listed))
	for _, found := range listed {
		named[found.GetName()] = found
	}
	for _, read := range reads {
		read.Object, read.Err = named[read.Ref.Name], err
		unseen := read.Object == nil && err == nil && !complete
		if lacksBody := read.Object != nil && read.Detail == Whole && detail == Metadata; unseen || lacksBody {
			rest = append(rest, read)
		}
	}
	return rest
}
