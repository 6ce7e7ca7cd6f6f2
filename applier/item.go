package applier

import (
	"fmt"
	"sync/atomic"

	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/internal/chart"
	"github.com/alchemy/alchemy/internal/fields"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// item is one object that a step wants.
type item struct {
	// Object's body has its holes filled, and is as it will be sent.
	schema.Object
	place
	step *step
	// index is its place in the resource's Objects, or -1 if a chart made it.
	index   int
	version string
	// ref has no Plural while the kind is not served.
	ref     kube.Ref
	hook    *chart.Hook
	defines *object.Definition
	digest  string
	// unknown means that a placeholder stands for a late value.
	unknown bool
	// volatile means that some field comes out otherwise each time that the body is made.
	volatile bool

	live *kube.Object
	// claim is the stack's on this object before the run, by any resource.
	claim  *state.Claim
	action Action
	// adopts means that the live object is not yet the stack's, whatever is done with it.
	adopts bool
	// As it was read, the object was terminating (doomed), that or missing (absent), or either of
	// those or unlike what is sent now (differs). Other steps read these, so they never change.
	doomed, absent, differs bool
	// autoscaled means that an autoscaler sets its replicas.
	autoscaled bool

	// What its trial showed.
	unverified  bool
	differences []fields.Difference
	rollout     *Rollout
	cascade     []ObjectRef
	note        string
	warnings    []string

	// sent is set before a write that the server may take, and applied after one that it took.
	sent    atomic.Bool
	applied atomic.Pointer[kube.Object]
	// cleanedUp hooks were deleted by their policy.
	cleanedUp bool
}

func (i *item) served() bool { return i.ref.Plural != "" }

func (i *item) kind() kubeschema.GroupVersionKind { return i.GroupKind().WithVersion(i.version) }

func (i *item) keep() bool { return i.step.Retain || hasKeepPolicy(&kube.Object{Object: i.Body}) }

// fault gives an error the object's name and its place in the user's file.
func (i *item) fault(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s: %s: %w", i.Source, i.step.ID, i.Key, err)
}

func refOf(key object.Key, version string) ObjectRef {
	return ObjectRef{
		APIVersion: kubeschema.GroupVersion{Group: key.Group, Version: version}.String(),
		Kind:       key.Kind, Namespace: key.Namespace, Name: key.Name,
	}
}

func terminating(live *kube.Object) bool { return live != nil && live.GetDeletionTimestamp() != nil }
