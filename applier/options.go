package applier

import (
	"context"
	"time"

	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/schema"
)

// Options set up an Applier. The zero value uses the user's kubeconfig and approves every change.
type Options struct {
	// Kubeconfig and Context are as kubectl's flags.
	Kubeconfig, Context string
	// As and AsGroups are the user and the groups to impersonate, on every cluster.
	As       string
	AsGroups []string
	// Sandbox sends every connection to the local sandbox, and starts it if need be.
	Sandbox bool
	// Parallel is the most requests in flight to one cluster. Zero means DefaultParallel.
	Parallel int
	// A zero timeout means its default.
	RetryTimeout, AddressTimeout, LockTimeout, WaitTimeout time.Duration

	// Only limits a run to these resources, by id or by glob, and what they depend on.
	Only []string
	// Force applies every resource, changed or not.
	Force bool
	// Rotate names the charts whose generated values, such as passwords, are replaced and not kept.
	Rotate []string
	// Refresh also compares the unchanged resources with the cluster, and restores what is missing or changed.
	Refresh bool
	// Message and Version, which is Alchemy's, go into the revision.
	Message, Version string
	// Wait awaits every resource, as if each had wait set.
	Wait bool
	// FailFast ends a wait as soon as a rollout is stuck, even though it might recover.
	FailFast bool
	// RollbackOnFailure implies Wait. If a resource fails, Apply rolls the stack back to the last deployed revision.
	// Approve is called for the rollback too, with Changes.RollbackTo set.
	RollbackOnFailure bool
	// NeedSecrets makes Plan fail where Apply would, if a secret has no value.
	NeedSecrets bool
	// Expect refuses changes that have a different digest. Repeating the last successful apply changes nothing, even with Force or Rotate.
	Expect string
	// JobDigest is the digest that Expect accepts once this apply has succeeded, if not that of its own changes.
	// StagesPlan.Apply sets it to the digest of all the stages.
	JobDigest string

	AllowDataLoss bool
	AllowEmpty    bool
	// Recreate deletes and creates the objects whose immutable fields change.
	Recreate    bool
	NoPreflight bool
	// TakeOver overwrites objects that another stack records, and deletes those of a stack that another repository last applied.
	TakeOver bool
	// NoHooks runs none of the charts' hooks.
	NoHooks bool

	// Approve sees the changes before the first write, and stops the run by returning an error.
	// It is not called when there is nothing to change, and is called again if the state changes meanwhile.
	Approve func(*Changes) error
	// BeforeRollback receives the failed apply's result and error, before RollbackOnFailure starts the rollback.
	BeforeRollback func(*Result, error)
	// Refuse gives further reasons to refuse a plan or an apply. It sees all the changes before the first write,
	// and those of a resource that is planned again before that resource's first write. It may be called concurrently.
	Refuse func(*Changes) []string
	// Events receives progress, one event at a time, with secrets masked.
	Events func(Event)
	// Verbose adds an EventTrace for each phase and each request.
	Verbose bool
	// Suggest spells out a command that a message offers, such as rollout undo, with the
	// flags that lead to the same stack and cluster. Nil gives just the words.
	Suggest func(words ...string) string
	// Secret gives the value of ${secret.NAME}, or "" to leave that to the plan's files. Nil reads the environment variable NAME.
	// If a file has the key too, the two values must be equal, except in a rollback.
	Secret func(ctx context.Context, name string) (string, error)
}

// The defaults of Options.
const (
	DefaultParallel       = kube.DefaultParallel
	DefaultRetryTimeout   = kube.DefaultRetryTimeout
	DefaultAddressTimeout = 3 * time.Minute
	DefaultLockTimeout    = 30 * time.Second
	DefaultWaitTimeout    = 5 * time.Minute
)

// request is what the options ask of one run.
func (o Options) request(plan *schema.Plan, mode model.Mode) model.Request {
	return model.Request{
		Stack: plan.Stack, SecretFiles: plan.Secrets, Mode: mode, Retained: model.RetainedBy(plan), Protected: model.ProtectedBy(plan),
		Only: o.Only, Rotate: o.Rotate, Force: o.Force, Wait: o.Wait, AllowDataLoss: o.AllowDataLoss, AllowEmpty: o.AllowEmpty,
		Refresh: mode.Deploys && (o.Refresh || plan.Refresh), Recreate: o.Recreate, NoPreflight: o.NoPreflight, NoHooks: o.NoHooks, TakeOver: o.TakeOver,
		AddressTimeout: o.AddressTimeout, LockTimeout: o.LockTimeout, WaitTimeout: o.WaitTimeout, FailFast: o.FailFast, Suggest: o.Suggest,
	}
}
