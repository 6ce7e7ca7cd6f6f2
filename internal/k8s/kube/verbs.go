package kube

import (
	"context"
	"math"
	"net/http"
	"net/url"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// FieldManager is the name under which Alchemy owns fields.
const FieldManager = "alchemy"

// Object is an object as the server returned it.
type Object = unstructured.Unstructured

// Detail says how much of an object to read.
type Detail bool

// The details.
const (
	Whole    Detail = true
	Metadata Detail = false
)

const plainJSON = "application/json"

func (d Detail) accept(as string) string {
	if d == Whole {
		return plainJSON
	}
	return plainJSON + ";as=" + as + ";g=meta.k8s.io;v=v1," + plainJSON
}

func write(method, path, contentType string, detail Detail, dryRun bool) request {
	r := request{
		method: method, path: path, contentType: contentType, accept: detail.accept("PartialObjectMetadata"),
		query: url.Values{"fieldManager": {FieldManager}}, dryRun: dryRun,
	}
	if dryRun {
		r.query.Set("dryRun", metav1.DryRunAll)
	}
	return r
}

// Get returns nil if there is no such object.
func (c *Client) Get(ctx context.Context, ref Ref, detail Detail) (*Object, error) {
	found := &Object{}
	err := c.decode(ctx, request{method: http.MethodGet, path: ref.path(), accept: detail.accept("PartialObjectMetadata")}, &found.Object)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return found, nil
}

// List returns the objects that match a label selector, each with its kind filled in.
func (c *Client) List(ctx context.Context, in Collection, selector string, detail Detail) ([]*Object, error) {
	objects, _, err := c.list(ctx, in, selector, detail, math.MaxInt)
	return objects, err
}

// ListUpTo lists a collection to find a few of its objects. It stops once it
// sees that there are more than limit, and then returns only those that it has read.
func (c *Client) ListUpTo(ctx context.Context, in Collection, detail Detail, limit int) (objects []*Object, complete bool, err error) {
	return c.list(ctx, in, "", detail, limit)
}

const pageSize = 1000

func (c *Client) list(ctx context.Context, in Collection, selector string, detail Detail, limit int) (objects []*Object, complete bool, err error) {
	r := request{method: http.MethodGet, path: in.path(), accept: detail.accept("PartialObjectMetadataList"), query: url.Values{}}
	r.query.Set("limit", strconv.Itoa(min(limit, pageSize)))
	if selector != "" {
		r.query.Set("labelSelector", selector)
	}
	for {
		var page struct {
			Metadata metav1.ListMeta  `json:"metadata"`
			Items    []map[string]any `json:"items"`
		}
		if err := c.decode(ctx, r, &page); err != nil {
			return nil, false, err
		}
		for _, item := range page.Items {
			found := &Object{Object: item}
			found.SetGroupVersionKind(in.GroupVersionKind)
			objects = append(objects, found)
		}
		remaining := int(ptr.Deref(page.Metadata.RemainingItemCount, 1))
		if complete = page.Metadata.Continue == ""; complete || len(objects)+remaining > limit {
			return objects, complete, nil
		}
		r.query.Set("continue", page.Metadata.Continue)
	}
}

// Apply sends a forced server-side apply, and returns the object's metadata.
func (c *Client) Apply(ctx context.Context, ref Ref, body map[string]any) (*Object, error) {
	return c.apply(ctx, ref, body, Metadata, false)
}

// ApplyWhole is Apply, and returns all of the object.
func (c *Client) ApplyWhole(ctx context.Context, ref Ref, body map[string]any) (*Object, error) {
	return c.apply(ctx, ref, body, Whole, false)
}

// TryApply is a dry run of Apply, and returns the resulting object.
func (c *Client) TryApply(ctx context.Context, ref Ref, body map[string]any) (*Object, error) {
	return c.apply(ctx, ref, body, Whole, true)
}

func (c *Client) apply(ctx context.Context, ref Ref, body map[string]any, detail Detail, dryRun bool) (*Object, error) {
	r := write(http.MethodPatch, ref.path(), string(types.ApplyYAMLPatchType), detail, dryRun)
	r.query.Set("force", "true")
	// An apply refuses unknown fields anyway. This only spares the server a second parse, for repeated keys, which a map cannot have.
	r.query.Set("fieldValidation", metav1.FieldValidationIgnore)
	return c.leniently(ctx, ref.Collection, body, func(body map[string]any) (*Object, error) {
		answer, err := c.exchange(ctx, r, body)
		if rest := withoutRefusedNulls(body, err); rest != nil {
			return c.exchange(ctx, r, rest)
		}
		return answer, err
	})
}

// Create creates an object, and returns its metadata.
func (c *Client) Create(ctx context.Context, in Collection, body map[string]any) (*Object, error) {
	return c.exchange(ctx, write(http.MethodPost, in.path(), plainJSON, Metadata, false), body)
}

// TryCreate is a dry run of Create, and returns the resulting object.
func (c *Client) TryCreate(ctx context.Context, in Collection, body map[string]any) (*Object, error) {
	return c.leniently(ctx, in, body, func(body map[string]any) (*Object, error) { return c.tryCreate(ctx, in, body) })
}

func (c *Client) tryCreate(ctx context.Context, in Collection, body map[string]any) (*Object, error) {
	r := write(http.MethodPost, in.path(), plainJSON, Whole, true)
	r.query.Set("fieldValidation", metav1.FieldValidationStrict)
	return c.exchange(ctx, r, body)
}

// Update replaces the object, if it is still at the body's resourceVersion, and returns its metadata.
func (c *Client) Update(ctx context.Context, ref Ref, body map[string]any) (*Object, error) {
	return c.exchange(ctx, write(http.MethodPut, ref.path(), plainJSON, Metadata, false), body)
}

// Patch sends a merge patch, and returns the object's metadata. A later apply does not remove the fields that it sets.
func (c *Client) Patch(ctx context.Context, ref Ref, patch map[string]any) (*Object, error) {
	return c.exchange(ctx, write(http.MethodPatch, ref.path(), string(types.MergePatchType), Metadata, false), patch)
}

// TryPatch is a dry run of Patch.
func (c *Client) TryPatch(ctx context.Context, ref Ref, patch map[string]any) error {
	_, err := c.exchange(ctx, write(http.MethodPatch, ref.path(), string(types.MergePatchType), Metadata, true), patch)
	return err
}

// PatchStatus is Patch for the status subresource.
func (c *Client) PatchStatus(ctx context.Context, ref Ref, patch map[string]any) error {
	_, err := c.exchange(ctx, write(http.MethodPatch, ref.path()+"/status", string(types.MergePatchType), Metadata, false), patch)
	return err
}

// SetManagers replaces the managed fields of an object that is still at resourceVersion.
func (c *Client) SetManagers(ctx context.Context, ref Ref, resourceVersion string, managers []metav1.ManagedFieldsEntry) error {
	_, err := c.exchange(ctx, write(http.MethodPatch, ref.path(), string(types.MergePatchType), Metadata, false),
		metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ResourceVersion: resourceVersion, ManagedFields: managers}})
	return err
}

// Delete returns the object if finalizers still hold it, and nil if it is gone, now or before.
func (c *Client) Delete(ctx context.Context, ref Ref, only metav1.Preconditions, propagation metav1.DeletionPropagation) (*Object, error) {
	answer, err := c.exchange(ctx, request{method: http.MethodDelete, path: ref.path(), contentType: plainJSON, accept: plainJSON},
		metav1.DeleteOptions{Preconditions: &only, PropagationPolicy: &propagation})
	if apierrors.IsNotFound(err) || (err == nil && (answer.GetDeletionTimestamp() == nil || len(answer.GetFinalizers()) == 0)) {
		return nil, nil
	}
	return answer, err
}
