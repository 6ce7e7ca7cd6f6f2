package model

import (
	"slices"
	"time"

	"github.com/alchemy/alchemy/schema"
)

// Mode is how a run departs from a plain apply. The pipeline sets it once for each command, so that no stage knows which one is running.
type Mode struct {
	// Command has the words of the command, for a message that suggests running it with a flag.
	Command []string

	// AsApplied works from what was last applied: late values come from the state, no resource counts as changed,
	// and no hook or Job runs again.
	AsApplied bool
	// NoRemovals leaves every inventory entry in the state.
	NoRemovals bool
	// NoWaits waits for no image, address or readiness.
	NoWaits bool
	// UpdatesOnly tries only updates in place, and leaves it to the caller to report the ones that are refused or cannot be read.
	UpdatesOnly bool
	// OptionalSecrets lets a secret be unavailable. What depends on it then has placeholders.
	OptionalSecrets bool
	// ReadOnly lets the clients treat every request as a read.
	ReadOnly bool

	// DeleteOwnData lets the stack's own PVCs go without --allow-data-loss.
	DeleteOwnData bool
	// DeleteState ends the run by deleting the state, and the Namespace that holds it if that is the stack's.
	DeleteState bool

	// Deploys means that the run makes the clusters match a plan, and so is recorded as a revision.
	Deploys bool

	// KeepLiveSecrets gives each field that depends on an unavailable secret its live value.
	KeepLiveSecrets bool
	// KeepProtection never clears protect or retain, since the plan is an earlier one.
	KeepProtection bool
	// KeepData neither changes nor deletes a CRD, and neither shrinks nor deletes a volume.
	KeepData bool
	// SkipJobs leaves Jobs as they are.
	SkipJobs bool
	// HookEvent replaces the upgrade event of the charts that are installed.
	HookEvent HookEvent
	// RestoredRevision is the number of the revision that the plan comes from, if it is applied again.
	RestoredRevision int
}

// Request is what the user asked of a run. Most fields are those of applier.Options.
type Request struct {
	Mode
	Stack schema.Stack
	// SecretFiles are the plan's.
	SecretFiles []schema.SecretFile
	// Preview means that the changes are only shown, so creations are tried too.
	Preview bool
	// MissingOnly makes no dry run, so only the existence of objects is compared.
	MissingOnly bool

	Only, Rotate              []string
	Force, Refresh            bool
	Wait, FailFast            bool
	AllowDataLoss, AllowEmpty bool
	Recreate, NoPreflight     bool
	NoHooks, TakeOver         bool

	// Stored is set for a plan that comes from the history.
	Stored Stored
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
func (r Request) CoversWholeStack() bool { return len(r.Only) == 0 && !r.NoRemovals }
