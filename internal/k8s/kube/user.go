package kube

import (
	"context"
	"net/http"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

var selfReviews = builtin("authentication.k8s.io", "v1", "SelfSubjectReview", "selfsubjectreviews", false)

// User returns the cluster's name for the user. The request is a POST, but stores nothing.
func (c *Client) User(ctx context.Context) (string, error) {
	review := &Object{}
	review.SetGroupVersionKind(selfReviews.GroupVersionKind)
	r := write(http.MethodPost, selfReviews.In("").path(), plainJSON, Whole, false)
	answer, err := c.Ungated().exchange(ctx, r, review.Object)
	if err != nil {
		return "", err
	}
	return object.Field[string](answer.Object, "status", "userInfo", "username"), nil
}
