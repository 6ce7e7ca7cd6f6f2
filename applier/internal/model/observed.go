package model

import (
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/state"
)

// Live has the desired objects as they were read. One that does not exist is absent.
type Live map[ObjectID]*kube.Object

// LiveRead asks for a desired object as it is now.
type LiveRead struct {
	Object *DesiredObject
	Detail kube.Detail
}

// Questions is what the diff must know of the clusters before it can go on.
type Questions struct {
	// Find has the entries whose objects are to be looked for.
	Find []state.Entry
	// Others asks for the other stacks' records.
	Others bool
	// Autoscalers has the workloads whose namespaces are to be searched for autoscalers.
	Autoscalers []*DesiredObject
	DryRuns     []DryRunRequest
}

// None reports whether the diff knows all that it needs.
func (q Questions) None() bool {
	return len(q.Find) == 0 && !q.Others && len(q.Autoscalers) == 0 && len(q.DryRuns) == 0
}

// Observed is the answers so far.
type Observed struct {
	Live  Live
	Found map[ObjectID]Found
	// Others is nil until it is asked for.
	Others *Others
	// Autoscalers are by their Namespace.
	Autoscalers map[ObjectID]Autoscalers
	DryRuns     map[DryRunKey]DryRun
}

// Autoscalers are those of one namespace, or the reason why they cannot be listed.
type Autoscalers struct {
	Items []*kube.Object
	Err   error
}

// Found is the result of looking for a recorded object.
type Found struct {
	// ClusterGone is the cluster's name, if its platform says that it was deleted.
	ClusterGone string
	// Reached means that its cluster answered.
	Reached bool
	// Ref has no Plural if the kind is gone.
	Ref  kube.Ref
	Live *kube.Object
	// TakenBackBy is the Helm release that it belongs to, if that has had a revision since the stack got it.
	TakenBackBy HelmRelease
	// Err says why it is not known whether the object exists.
	Err error
}

// DryRunKind says what a dry run tries.
type DryRunKind int

// The kinds of dry run.
const (
	// TryUpdate applies the body over the live object.
	TryUpdate DryRunKind = iota
	// TryCreate applies the body where there is no object.
	TryCreate
	// TryRecreate creates the body as if the live object were gone.
	TryRecreate
)

// DryRunKey names one dry run.
type DryRunKey struct {
	Object *DesiredObject
	Kind   DryRunKind
	// As is the name under which a TryRecreate is made, if it is not the object's own.
	As string
}

// DryRunRequest asks for one dry run.
type DryRunRequest struct {
	DryRunKey
	Live       *kube.Object
	Autoscaled bool
	// Patient retries a refusal that may pass, as the real request would.
	Patient bool
	// Lenient leaves out the fields that the server does not know.
	Lenient bool
	// MayWorkAround looks for a Workaround if an update is refused.
	MayWorkAround bool
	// FreedPorts are the node ports that will be free by the time the object is applied.
	FreedPorts []int64
}

// DryRun is the server's answer.
type DryRun struct {
	// Err is its refusal, and Immutable names the fields in it that cannot be changed.
	Err       error
	Immutable []string
	// Obstacle says why the usual Workaround for that refusal would fail.
	Obstacle error
	// Unknown has the fields that were left out.
	Unknown []string
	// The rest is for a TryUpdate that passed. Live is what Differences start from, and
	// may be newer than what was asked about. NextSpec is kept only for a workload that changes.
	Live        *kube.Object
	NextSpec    map[string]any
	Differences []fields.Difference
	// Workaround is what must be done for the update to pass, and Note tells the user of any such step.
	Workaround Workaround
	Note       string
}
