package applier

import "github.com/alchemy/alchemy/applier/internal/model"

// Each command is the same pipeline in another mode.
var (
	applyMode   = model.Mode{Deploys: true}
	destroyMode = model.Mode{DeleteOwnData: true, DeleteState: true}
	// inspectMode is for drift and history, which compare with what was last applied.
	inspectMode = model.Mode{
		AsApplied: true, NoRemovals: true, NoWaits: true, UpdatesOnly: true, OptionalSecrets: true, ReadOnly: true, KeepProtection: true,
	}
)

func rollbackMode(revision int, rerunJobs bool) model.Mode {
	return model.Mode{
		Deploys: true, OptionalSecrets: true, KeepLiveSecrets: true, KeepProtection: true, KeepData: true,
		SkipJobs: !rerunJobs, HookEvent: model.OnRollback, RestoredRevision: revision,
	}
}
