// Package cluster defines how Alchemy reaches a cluster and the platform around it.
package cluster

import (
	"context"
	"errors"

	"github.com/google/go-containerregistry/pkg/authn"
	"k8s.io/client-go/rest"

	"github.com/alchemy/alchemy/schema"
)

var (
	// ErrGone means that the cluster's platform says that it was deleted.
	ErrGone = errors.New("the cluster is gone")
	// ErrUnreachable means that the cluster may still exist, but cannot be reached by this route.
	ErrUnreachable = errors.New("the cluster is unreachable")
)

// Adapter is one type of connection.
type Adapter interface {
	// Connect finds the cluster's address and credentials. Its error wraps
	// ErrGone or ErrUnreachable where they apply. Refused credentials are neither.
	Connect(ctx context.Context) (*Access, error)
	// Cloud is nil where the platform offers no images or identities.
	// It works without Connect, and when the cluster is gone.
	Cloud() Cloud
}

// Access is the address and credentials of a cluster's API server.
type Access struct {
	Config *rest.Config
	// Name is what the user calls the cluster.
	Name string
	// Route is the connection with its defaults filled in, to store and use again.
	Route schema.Connection
	// Account is the cloud account that holds the cluster, if any.
	Account string
	// Sandbox clusters run no pods and hand out no addresses.
	Sandbox bool
}

// Cloud creates and deletes what a workload needs outside the cluster.
// Every call may be repeated, also after it was interrupted.
type Cloud interface {
	// Needs names what Repository and Identify would create, so that it can be
	// recorded first. The names do not depend on the resource's id.
	Needs(w Workload) []CloudResource
	// Repository creates the repository for the workload's images.
	Repository(ctx context.Context, w Workload) (Repository, error)
	// Identify gives the workload's ServiceAccount exactly the permissions in w.Identity.
	Identify(ctx context.Context, w Workload) error
	// HasIdentity reports whether the platform gave credentials to a pod that the server admitted.
	HasIdentity(pod map[string]any) bool
	// Remove deletes r. It returns ErrNotOurs, and leaves r, if r lacks the owner's tags.
	Remove(ctx context.Context, owner Owner, r CloudResource) error
	// Find lists what carries the owner's tags for this cluster, in the order of Needs.
	Find(ctx context.Context, owner Owner) ([]CloudResource, error)
}

// ErrNotOurs means that a cloud resource lacks the stack's tags.
var ErrNotOurs = errors.New("it lacks this stack's tags")

// Owner is the deployment that a cloud resource is tagged with.
type Owner struct{ Stack, Stage string }

// Workload is a resource's request to the cloud.
type Workload struct {
	Owner
	ID, Namespace, Name string
	// WantsRepository is set for a built image that has no registry to go to.
	WantsRepository bool
	Identity        *schema.Identity
}

// CloudResource names one resource in the cloud. They are deleted in the reverse of the order of Needs.
type CloudResource struct {
	Type string `json:"type"`
	Name string `json:"name"`
}

// Repository is a place to push images to.
type Repository struct {
	Address string
	Auth    authn.Authenticator
}
