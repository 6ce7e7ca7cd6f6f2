package model

import (
	"slices"
	"time"

	"github.com/alchemy/alchemy/schema"
)

// Goal is what a run is for.
type Goal int

// The goals.
const (
	// Apply makes the clusters match a plan.
	Apply Goal = iota
	// Destroy applies an empty plan, and may also delete the stack's own data and its state.
	Destroy
	// Repair is drift's: it compares what was applied with the clusters. It deletes nothing, and waits for nothing.
	Repair
	// Forget only edits the state.
	Forget
)

// Request is what the user asked of a run. Most fields are those of applier.Options.
type Request struct {
	Stack schema.Stack
	Goal  Goal
	// SecretFiles are the plan's.
	SecretFiles []schema.SecretFile
	// Preview means that the changes are only shown: a secret may be unset, and creations are tried too.
	Preview bool
	// NeedSecrets makes an unset secret an error in a preview too.
	NeedSecrets bool
	// MissingOnly makes no dry run, so only the existence of objects is compared.
	MissingOnly bool

	Only, Rotate              []string
	Force, Refresh            bool
	Wait, FailFast            bool
	AllowDataLoss, AllowEmpty bool
	Recreate, NoPreflight     bool
	// Stored is set for a plan that comes from the history, and Rollback if that is applied.
	Stored   Stored
	Rollback *Rollback
	NoHooks  bool
	// Retained is what the file keeps, whatever the state says.
	Retained Retention
	// Protected is what the file protects, besides what the state does.
	Protected Retention

	AddressTimeout, LockTimeout, WaitTimeout time.Duration
	Suggest                                  func(words ...string) string
}

// Forces reports whether a resource is applied though it may be unchanged.
func (r Request) Forces(id string) bool { return r.Force || slices.Contains(r.Rotate, id) }

// CoversWholeStack reports whether the run may remove what the plan does not have.
func (r Request) CoversWholeStack() bool { return len(r.Only) == 0 && r.Goal != Repair }
